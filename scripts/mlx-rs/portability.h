// What mlx-c and mlx-rs expect of macOS, supplied for Linux. It precedes the sources of mlx-c.
#include <chrono>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

// mlx-rs needs the half-precision accessors, whose types mlx-c names on Arm only.
#include "mlx/types/half_types.h"
using mlx::core::bfloat16_t, mlx::core::float16_t;

// The clock that seeds the default random state of mlx-rs.
extern "C" std::uint64_t mach_approximate_time() {
  return std::chrono::steady_clock::now().time_since_epoch().count();
}

#if __has_include(<format>)
#include <format>
#else
// gcc 12 has no std::format. mlx-c uses it for a few messages, with plain `{}` only.
namespace std {
inline string format(string_view text) {
  return string(text);
}

template <class First, class... Rest>
string format(string_view text, const First& first, const Rest&... rest) {
  size_t hole = text.find("{}");
  ostringstream out;
  out << text.substr(0, hole) << first << format(text.substr(hole + 2), rest...);
  return out.str();
}
} // namespace std
#endif
