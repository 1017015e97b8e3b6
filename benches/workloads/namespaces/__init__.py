"""The array functions that workloads call, once for each library.

The three modules have the same names. Each name is what that library's own user would write.
"""
