// Follows a kernel's source. Usage: kernel MISALIGNMENT OPERAND_COUNT BYTES_OF_EACH_BUFFER...
// The operands come on standard input, and the results go to standard output.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void* buffers[256];
static long block;
#ifndef __cplusplus
static int current;
#endif

#ifdef THREADS_MEET
#include <ucontext.h>

// Each thread has a stack of its own, and runs until its next barrier.
static ucontext_t scheduler, threads[THREADS];
static char stacks[THREADS][1 << 17];
static int finished;

static void await_all() { swapcontext(&threads[current], &scheduler); }

static void run_thread() {
  CALL;
  finished++;
}

static void run_block() {
  for (current = 0; current < THREADS; current++) {
    getcontext(&threads[current]);
    threads[current].uc_stack.ss_sp = stacks[current];
    threads[current].uc_stack.ss_size = sizeof stacks[current];
    threads[current].uc_link = &scheduler;
    makecontext(&threads[current], run_thread, 0);
    // Or the sanitizer would clear its record of the whole stack at each switch.
    threads[current].uc_stack.ss_size = 0;
  }
  for (finished = 0; finished == 0;)
    for (current = 0; current < THREADS; current++)
      swapcontext(&scheduler, &threads[current]);
  // A barrier that only some threads reach would hang a GPU.
  if (finished != THREADS) abort();
}
#else
static void await_all() { abort(); }

static void run_block() {
  for (current = 0; current < THREADS; current++) CALL;
}
#endif

int main(int count, char** words) {
  int operands = atoi(words[2]);
  for (int k = 0; k < count - 3; k++) {
    size_t size = atol(words[k + 3]), skipped = k < operands ? atoi(words[1]) : 0;
    buffers[k] = (char*)malloc(size + skipped) + skipped;
    memset(buffers[k], FILLER, size);
    if (k < operands && fread(buffers[k], 1, size, stdin) != size) return 2;
  }
#ifdef REUSES
  // The second run of a CPU's kernel writes over each operand that it says it may.
  for (int k = operands; atoi(words[1]) && k < count - 3; k++)
    if (REUSES[k - operands] >= 0) buffers[k] = buffers[REUSES[k - operands]];
#endif
  // Backward, since blocks may run in any order.
  for (block = BLOCKS - 1; block >= 0; block--) run_block();
  for (int k = operands; k < count - 3; k++) fwrite(buffers[k], 1, atol(words[k + 3]), stdout);
  return 0;
}
