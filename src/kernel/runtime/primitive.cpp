// The MLX primitive that runs every CPU kernel. MLX has no stable ABI, so primitive.rs builds
// this against the release that is loaded. The structs mirror those of lazy.rs.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "mlx/backend/cpu/encoder.h"
#include "mlx/ops.h"
#include "mlx/primitives.h"
#include "mlx/version.h"

using namespace mlx::core;

namespace {

using Entry = void (*)(void* const* buffers, int64_t block);

struct ResultType {
  const char* dtype;
  size_t rank;
  const int32_t* shape;
};

// Lives as long as the process, and equal ones have one address.
struct Description {
  void (*run)(Entry, uint32_t blocks, bool is_short, void* const* buffers, size_t count);
  void (*copy)(const void* source, void* target, size_t element_bytes, size_t rank,
               const int32_t* shape, const int64_t* strides);
  Entry entry;
  uint32_t blocks;
  size_t result_count;
  const ResultType* results;
  // Null, or for each result the operand over which it may be written, or -1.
  const int32_t* reuses;
  // Whether another thread would take longer to wake than the kernel takes.
  bool is_short;

  void run_on(const std::vector<void*>& buffers) const {
    run(entry, blocks, is_short, buffers.data(), buffers.size());
  }
};

Dtype dtype_named(const char* name) {
  static constexpr struct {
    const char* name;
    Dtype dtype;
  } table[] = {
      {"float32", float32}, {"bfloat16", bfloat16}, {"float16", float16},
      {"float64", float64}, {"bool", bool_},        {"complex64", complex64},
      {"int8", int8},       {"int16", int16},       {"int32", int32},
      {"int64", int64},     {"uint8", uint8},       {"uint16", uint16},
      {"uint32", uint32},   {"uint64", uint64},
  };
  for (auto& row : table) {
    if (std::strcmp(row.name, name) == 0) return row.dtype;
  }
  throw std::invalid_argument("MLX lacks a kernel's dtype");
}

// A view of bytes as a wider dtype may be row-major and still not aligned.
bool is_usable_in_place(const array& a) {
  int64_t expected = 1;
  for (size_t axis = a.ndim(); axis-- > 0;) {
    if (a.shape()[axis] != 1 && a.strides()[axis] != expected) return false;
    expected *= a.shape()[axis];
  }
  return reinterpret_cast<uintptr_t>(a.data<void>()) % a.itemsize() == 0;
}

// An empty array may have no buffer, and C allows no arithmetic on a null pointer.
void* address(const array& a) {
  static int64_t nothing;
  return a.size() == 0 ? &nothing : const_cast<void*>(a.data<void>());
}

// The first write to new memory costs several times as much as a kernel does, unless its pages
// are huge. Many Linux systems give those only on request.
void* allocate(array& a) {
  a.set_data(allocator::malloc(a.nbytes()));
#ifdef MADV_HUGEPAGE
  if (a.nbytes() >= 4 << 20) {
    auto start = reinterpret_cast<uintptr_t>(address(a));
    auto into_page = start % getpagesize();
    madvise(reinterpret_cast<void*>(start - into_page), a.nbytes() + into_page, MADV_HUGEPAGE);
  }
#endif
  return address(a);
}

// Gives the result the buffer of a row-major operand of its size, if nothing else needs that.
bool take_buffer(array& result, const array& operand) {
  const size_t slack = 16384;
  if (!operand.is_donatable() || operand.buffer_size() > result.nbytes() + slack) return false;
  auto longest = std::max_element(result.shape().begin(), result.shape().end());
  bool is_line = result.size() <= 1 || result.size() == size_t(*longest);
  result.copy_shared_buffer(operand, result.strides(), {true, true, is_line}, result.size());
  return true;
}

// Each result has a list of the operands, so with several no operand could be given away. MLX
// drops those lists just after this call, unless it is tracing.
void drop_other_lists(const std::vector<array>& inputs, std::vector<array>& outputs) {
  auto is_tracer = [](const array& output) { return output.is_tracer(); };
  if (std::any_of(outputs.begin(), outputs.end(), is_tracer)) return;
  for (auto& output : outputs) {
    if (&output.inputs() != &inputs) output.inputs().clear();
  }
}

// MLX allocates results ahead of the stream until more than ten tasks are active, and counts one
// for every five ops. A chain of kernels would then write to new memory throughout. So a kernel
// counts as more tasks the more it writes, and soon gets back the buffers of those before it.
int weight_in_tasks(size_t bytes) {
  return std::min<size_t>(bytes >> 18, 5);
}

std::vector<Shape> shapes_of(const Description* d) {
  std::vector<Shape> shapes;
  for (auto* type = d->results; type != d->results + d->result_count; type++) {
    shapes.emplace_back(type->shape, type->shape + type->rank);
  }
  return shapes;
}

class Kernel : public Primitive {
 public:
  Kernel(Stream stream, const Description* description)
      : Primitive(stream), description_(description) {}

  const char* name() const override { return "RestrideKernel"; }

  // MLX has compared the types.
  bool is_equivalent(const Primitive& other) const override {
    return description_ == static_cast<const Kernel&>(other).description_;
  }

  // For a shapeless function that closes over a result. The operands are then constants.
  std::vector<Shape> output_shapes(const std::vector<array>&) override {
    return shapes_of(description_);
  }

  void eval_gpu(const std::vector<array>&, std::vector<array>&) override {
    throw std::runtime_error("a kernel for the CPU was given to a GPU");
  }

  // MLX holds the buffers of the inputs and the temporaries until these tasks have run.
  void eval_cpu(const std::vector<array>& inputs, std::vector<array>& outputs) override {
    auto& encoder = cpu::get_command_encoder(stream());
    std::vector<void*> buffers;
    buffers.reserve(inputs.size() + outputs.size());
    for (auto& input : inputs) {
      bool in_place = input.size() == 0 || is_usable_in_place(input);
      buffers.push_back(in_place ? address(input) : row_major_copy(input, encoder));
    }
    int weight = weight_in_tasks(add_results(buffers, inputs, outputs));
    std::function<void()> task = [d = description_, buffers = std::move(buffers), weight,
                                  s = stream()] {
      d->run_on(buffers);
      for (int i = 0; i < weight; i++) scheduler::notify_task_completion(s);
    };
    for (int i = 0; i < weight; i++) scheduler::notify_new_task(stream());
    encoder.dispatch(std::move(task));
  }

  bool is_short() const { return description_->is_short; }

  // As `eval_cpu`, but on this thread. The inputs are ready, and usable in place.
  void run_here(const std::vector<array>& inputs, std::vector<array>& outputs) {
    std::vector<void*> buffers;
    for (auto& input : inputs) buffers.push_back(address(input));
    add_results(buffers, inputs, outputs);
    description_->run_on(buffers);
  }

 private:
  // Appends the results' buffers to those of the operands, and gives the bytes of the new ones.
  size_t add_results(std::vector<void*>& buffers, const std::vector<array>& inputs,
                     std::vector<array>& outputs) {
    size_t bytes = 0;
    drop_other_lists(inputs, outputs);
    try {
      for (size_t i = 0; i < outputs.size(); i++) {
        int k = description_->reuses ? description_->reuses[i] : -1;
        bool is_reused =
            k >= 0 && buffers[k] == address(inputs[k]) && take_buffer(outputs[i], inputs[k]);
        buffers.push_back(is_reused ? address(outputs[i]) : allocate(outputs[i]));
        bytes += is_reused ? 0 : outputs[i].nbytes();
      }
    } catch (...) {
      // After a failed allocation, any of the results may be evaluated again.
      for (auto& output : outputs) output.inputs() = inputs;
      throw;
    }
    return bytes;
  }

  void* row_major_copy(const array& input, cpu::CommandEncoder& encoder) {
    array copy(input.shape(), input.dtype(), nullptr, {});
    void* target = allocate(copy);
    encoder.add_temporary(std::move(copy));
    encoder.dispatch(std::function<void()>(
        [d = description_, source = address(input), target, bytes = input.itemsize(),
         shape = input.shape(), strides = input.strides()] {
          d->copy(source, target, bytes, shape.size(), shape.data(), strides.data());
        }));
    return target;
  }

  const Description* description_;
};

std::vector<array> results_of(const Description* d, const std::vector<array>& operands) {
  std::vector<Dtype> dtypes;
  for (auto* type = d->results; type != d->results + d->result_count; type++) {
    dtypes.push_back(dtype_named(type->dtype));
  }
  auto kernel = std::make_shared<Kernel>(default_stream(Device::cpu), d);
  return array::make_arrays(shapes_of(d), dtypes, kernel, operands);
}

// Of a row-major array, these give a view and leave no work for the stream's thread.
bool is_view(Primitive& primitive) {
  auto is_named = [&](const char* name) { return std::strcmp(primitive.name(), name) == 0; };
  return primitive.device() == Device::cpu &&
         std::ranges::any_of(std::array{"Reshape", "Squeeze", "ExpandDims", "AsStrided"}, is_named);
}

// Evaluates short kernels and views until it meets anything else, or a chain of `depth` ops.
// Says whether the array is then ready.
bool run_here(array& a, int depth) {
  if (a.status() != array::Status::unscheduled) return a.is_available();
  if (depth == 0 || !a.has_primitive() || a.is_tracer()) return false;
  auto* kernel = dynamic_cast<Kernel*>(&a.primitive());
  if (kernel ? !kernel->is_short() : !is_view(a.primitive())) return false;
  for (auto& input : a.inputs()) {
    if (!run_here(input, depth - 1)) return false;
    if (!input.flags().row_contiguous || !input.size() || !is_usable_in_place(input)) return false;
  }
  auto outputs = a.outputs();
  kernel ? kernel->run_here(a.inputs(), outputs) : a.primitive().eval_cpu(a.inputs(), outputs);
  for (auto& output : outputs) output.set_status(array::Status::available);
  a.detach();
  return true;
}

// Null, or the message of what `work` threw, which lasts until this thread's next failure.
template <typename Work>
const char* guarded(Work work) noexcept {
  static thread_local char message[256];
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof message, "%s", error.what());
    return message;
  } catch (...) {
    return "an unknown exception";
  }
}

}  // namespace

#pragma GCC visibility push(default)

// The release whose headers were read, as `version()` writes it.
#define TEXT(number) #number
#define RELEASE(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)
extern "C" const char* restride_headers() {
  return RELEASE(MLX_VERSION_MAJOR, MLX_VERSION_MINOR, MLX_VERSION_PATCH);
}

// Each of `results` is any array, and becomes a lazy result of the kernel.
extern "C" const char* restride_apply(const Description* d, const array* const* operands,
                                      size_t operand_count, array* const* results) {
  return guarded([&] {
    std::vector<array> inputs;
    inputs.reserve(operand_count);
    for (size_t i = 0; i < operand_count; i++) inputs.push_back(*operands[i]);
    auto outputs = results_of(d, inputs);
    for (size_t i = 0; i < outputs.size(); i++) results[i]->overwrite_descriptor(outputs[i]);
  });
}

// Evaluates what it can of the arrays on this thread, and leaves the rest lazy.
extern "C" const char* restride_run_here(array* const* arrays, size_t count) {
  return guarded([&] {
    for (size_t i = 0; i < count; i++) run_here(*arrays[i], 64);
  });
}

// `first` has no operand and makes a matrix. `second` gets its transpose, and its last result,
// of `count` int32s, is copied to `answer`.
extern "C" const char* restride_chain(const Description* first, const Description* second,
                                      int32_t* answer, size_t count) {
  return guarded([&] {
    auto transposed = transpose(results_of(first, {})[0], default_stream(Device::cpu));
    auto result = results_of(second, {transposed}).back();
    if (result.size() != count || result.dtype() != int32) {
      throw std::runtime_error("an array is not laid out as the headers say");
    }
    result.eval();
    std::memcpy(answer, address(result), result.nbytes());
  });
}
