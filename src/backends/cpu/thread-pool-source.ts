// The process's thread pool, in C. It is a string so that bundlers carry it.
//
// Each driver has a queue, which holds at most one launch. Its groups are tickets, taken by counting `unclaimed`
// down. A thread reads the launch only while it holds a ticket, and a launch ends when its tickets are done,
// not when every worker has looked in. So a late worker finds nothing, or joins the next launch; and since
// queues are reused but never freed, it may be as late as it likes.
//
// Workers sleep on a semaphore, because posting one never blocks. A launch wakes two, and each that finds work
// wakes two more. For a background launch, the queue's own stand-in thread plays the part of the caller.
//
// The compiler cannot tell how long every loop runs. So a kernel whose last launch was over in less time than it takes
// to wake a worker starts on the caller alone, which offers the remaining groups only once that time has passed.

export const THREAD_POOL_SOURCE: string = String.raw`
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __APPLE__
#include <dispatch/dispatch.h>
typedef dispatch_semaphore_t Semaphore;
static void semaphore_start(Semaphore *s) { *s = dispatch_semaphore_create(0); }
static void semaphore_give(Semaphore *s) { dispatch_semaphore_signal(*s); }
static void semaphore_take(Semaphore *s) { dispatch_semaphore_wait(*s, DISPATCH_TIME_FOREVER); }
#else
#include <semaphore.h>
typedef sem_t Semaphore;
static void semaphore_start(Semaphore *s) { sem_init(s, 0, 0); }
static void semaphore_give(Semaphore *s) { sem_post(s); }
static void semaphore_take(Semaphore *s) { while (sem_wait(s) != 0) {} }
#endif

enum { CACHE_LINE = 128, STACK_BYTES = 8 << 20, SPIN_NANOSECONDS = 100000, BRIEF_NANOSECONDS = 3000 };

/* Added to Queue.unfinished by a caller that goes to sleep. */
#define CALLER_ASLEEP ((int64_t)1 << 62)

typedef struct Queue Queue;
typedef void Kernel(const void *parameters, uint32_t x, uint32_t y, uint32_t z);

/* Filled in by JavaScript, but for the last field. */
typedef struct {
  Queue *queue;
  Kernel *kernel;
  const void *parameters;
  uint64_t parameter_bytes;
  uint32_t shape[6];
  uint64_t was_brief;
} Launch;

struct Queue {
  _Alignas(CACHE_LINE) _Atomic int64_t unclaimed;
  _Atomic int64_t unfinished;
  Launch launch;

  _Alignas(CACHE_LINE) Queue *next;
  bool open;
  atomic_bool closing;
  Semaphore finished;

  /* Background launches, under the lock. */
  _Alignas(CACHE_LINE) pthread_mutex_t lock;
  pthread_cond_t changed;
  bool has_stand_in;
  uint64_t submitted, completed;
  Launch background;
  void *parameter_copy;
};

static struct {
  _Alignas(CACHE_LINE) _Atomic uint64_t launches;
  _Alignas(CACHE_LINE) atomic_int sleepers;
  Queue *_Atomic queues;
  Semaphore wake_up;
  uint32_t workers;
} pool;

/* Held to add workers, and to open or close a queue. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

typedef struct { uint32_t turns; int64_t deadline; } Spin;

/* Pauses, and says whether spinning is still worthwhile. A short spin never reads the clock. */
static bool keep_spinning(Spin *spin) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
  if (++spin->turns % 64 != 0) return true;
  int64_t now = nanoseconds();
  if (spin->deadline == 0) spin->deadline = now + SPIN_NANOSECONDS;
  return now < spin->deadline;
}

static void wake_one(void) {
  int sleepers = pool.sleepers;
  while (sleepers > 0 && !atomic_compare_exchange_weak(&pool.sleepers, &sleepers, sleepers - 1)) {}
  if (sleepers > 0) semaphore_give(&pool.wake_up);
}

static void wake_helpers(int64_t spare_groups) {
  if (spare_groups > 0) wake_one();
  if (spare_groups > 1) wake_one();
}

static int64_t group_count(const Launch *launch) {
  return (int64_t)launch->shape[0] * launch->shape[1] * launch->shape[2];
}

static void run_group(const Launch *launch, int64_t ticket) {
  const uint32_t width = launch->shape[0], height = launch->shape[1];
  const uint64_t group = group_count(launch) - ticket, row = group < width ? 0 : group / width;
  launch->kernel(launch->parameters, group - row * width, row < height ? row : row % height,
                 row < height ? 0 : row / height);
}

/* Runs the ticket in hand, then others until none is left. */
static void run_groups(Queue *queue, int64_t ticket) {
  const Launch launch = queue->launch;
  int64_t done = 0;
  for (; ticket > 0; ticket = atomic_fetch_sub(&queue->unclaimed, 1), done++) {
    if (!queue->closing) run_group(&launch, ticket);
  }
  if (atomic_fetch_sub(&queue->unfinished, done) == CALLER_ASLEEP + done) semaphore_give(&queue->finished);
}

static void *work(void *unused) {
  for (;;) {
    uint64_t seen = pool.launches;
    for (Queue *queue = pool.queues; queue; queue = queue->next) {
      int64_t ticket = queue->unclaimed > 0 ? atomic_fetch_sub(&queue->unclaimed, 1) : 0;
      if (ticket <= 0) continue;
      wake_helpers(ticket - 1);
      run_groups(queue, ticket);
    }
    for (Spin spin = {0, 0}; pool.launches == seen && keep_spinning(&spin);) {}
    if (pool.launches != seen) continue;
    pool.sleepers++;
    /* A launch since the last look may have counted no sleepers. */
    if (pool.launches != seen) wake_one();
    semaphore_take(&pool.wake_up);
  }
  return unused;
}

/* Signals are for Node's threads. Faults stay unblocked, so that a sanitizer can report them. */
static int start_thread(void *(*body)(void *), void *argument) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGFPE);
  sigdelset(&blocked, SIGILL);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, body, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

static void run(Launch *launch) {
  int64_t groups = group_count(launch);
  if (groups > 1 && launch->was_brief) {
    const int64_t deadline = nanoseconds() + BRIEF_NANOSECONDS;
    while (groups > 0 && launch->was_brief) {
      run_group(launch, groups--);
      launch->was_brief = nanoseconds() < deadline;
    }
  }
  if (groups <= 1) {
    if (groups == 1) run_group(launch, 1);
    return;
  }
  Queue *queue = launch->queue;
  queue->launch = *launch;
  atomic_store_explicit(&queue->unfinished, groups, memory_order_relaxed);
  /* The caller keeps the first ticket. */
  atomic_store_explicit(&queue->unclaimed, groups - 1, memory_order_release);
  pool.launches++;
  wake_helpers(groups - 1);
  const int64_t start = nanoseconds();
  run_groups(queue, groups);
  launch->was_brief = nanoseconds() - start < BRIEF_NANOSECONDS;
  for (Spin spin = {0, 0}; queue->unfinished != 0;) {
    if (keep_spinning(&spin)) continue;
    if (atomic_fetch_add(&queue->unfinished, CALLER_ASLEEP) != 0) semaphore_take(&queue->finished);
    return;
  }
}

static void *stand_in(void *argument) {
  Queue *queue = argument;
  pthread_mutex_lock(&queue->lock);
  for (;;) {
    while (queue->completed == queue->submitted) pthread_cond_wait(&queue->changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    run(&queue->background);
    pthread_mutex_lock(&queue->lock);
    queue->completed++;
    pthread_cond_broadcast(&queue->changed);
  }
  return NULL;
}

static Queue *add_queue(void) {
  void *memory;
  if (posix_memalign(&memory, CACHE_LINE, sizeof(Queue)) != 0) return NULL;
  Queue *queue = memset(memory, 0, sizeof(Queue));
  semaphore_start(&queue->finished);
  pthread_mutex_init(&queue->lock, NULL);
  pthread_cond_init(&queue->changed, NULL);
  queue->next = pool.queues;
  if (!queue->next) semaphore_start(&pool.wake_up);
  pool.queues = queue;
  return queue;
}

/* If the system refuses some of the threads, the others do their share. */
Queue *derecho_open(uint32_t threads) {
  pthread_mutex_lock(&pool_lock);
  Queue *queue = pool.queues;
  while (queue && queue->open) queue = queue->next;
  if (!queue) queue = add_queue();
  if (queue) {
    queue->open = true;
    queue->closing = false;
    while (pool.workers + 1 < threads && start_thread(work, NULL) == 0) pool.workers++;
  }
  pthread_mutex_unlock(&pool_lock);
  return queue;
}

/* Both kinds of launch need an empty queue. */
void derecho_launch(Launch *launch) { run(launch); }

bool derecho_launch_in_background(const Launch *launch) {
  Queue *queue = launch->queue;
  pthread_mutex_lock(&queue->lock);
  if (!queue->has_stand_in) queue->has_stand_in = start_thread(stand_in, queue) == 0;
  /* The spare byte keeps realloc from freeing the copy for a kernel without parameters. */
  void *copy = queue->has_stand_in ? realloc(queue->parameter_copy, launch->parameter_bytes + 1) : NULL;
  if (copy) {
    queue->background = *launch;
    queue->background.parameters = queue->parameter_copy = memcpy(copy, launch->parameters, launch->parameter_bytes);
    queue->submitted++;
  }
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_broadcast(&queue->changed);
  return copy != NULL;
}

/* Runs no kernel, so the small stack of an asynchronous call is enough. */
void derecho_wait(Queue *queue) {
  pthread_mutex_lock(&queue->lock);
  for (uint64_t target = queue->submitted; queue->completed < target;) pthread_cond_wait(&queue->changed, &queue->lock);
  pthread_mutex_unlock(&queue->lock);
}

/* Skips the groups that have not started, and waits for the others. */
void derecho_close(Queue *queue) {
  queue->closing = true;
  derecho_wait(queue);
  pthread_mutex_lock(&pool_lock);
  queue->open = false;
  pthread_mutex_unlock(&pool_lock);
}
`;
