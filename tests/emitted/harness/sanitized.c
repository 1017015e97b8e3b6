// Follows a kernel's source. Usage: kernel MISALIGNMENT OPERAND_COUNT BYTES_OF_EACH_BUFFER...
// The operands come on standard input, and the results go to standard output.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** words) {
  int operands = atoi(words[2]);
  void* buffers[256];
  for (int k = 0; k < count - 3; k++) {
    size_t size = atol(words[k + 3]), skipped = k < operands ? atoi(words[1]) : 0;
    buffers[k] = (char*)malloc(size + skipped) + skipped;
    // An element that is never written then shows as a wrong one.
    memset(buffers[k], 0x5b, size);
    if (k < operands && fread(buffers[k], 1, size, stdin) != size) return 2;
  }
  // Backward, since blocks may run in any order.
  for (long long block = BLOCKS - 1; block >= 0; block--)
    for (int thread = 0; thread < THREADS; thread++) CALL;
  for (int k = operands; k < count - 3; k++) fwrite(buffers[k], 1, atol(words[k + 3]), stdout);
  return 0;
}
