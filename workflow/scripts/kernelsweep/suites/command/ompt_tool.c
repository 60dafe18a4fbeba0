// Times a program's OpenMP parallel regions through OMPT, and writes their sums when it exits.
//
// Each thread writes to its own slot of the instance; the thread that opened the region adds the
// slots up when it ends. libomp reports the end of a region's last barrier only when the next
// region starts, so that barrier is closed here, at the region's end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// From the OpenMP 5.0 specification, chapter 4, so that no omp-tools.h is needed.
typedef union { uint64_t value; void* ptr; } Data;
enum { PARALLEL_BEGIN = 3, PARALLEL_END = 4, TASK_SCHEDULE = 6, IMPLICIT_TASK = 7, SYNC_WAIT = 16, SYNC = 23 };
enum { MUTEX_ACQUIRE = 26, MUTEX_ACQUIRED = 27, TASKGROUP = 6 };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1, INVOKER_PROGRAM = 1, LEAGUE = 0x40000000 };

enum { MOST_SITES = 16384, MOST_SHARED = 256, TIMELINE_INSTANCES = 1000 };

typedef struct {
  int64_t since, total;  // `since` is 0 outside it
} Span;
typedef struct Slot {
  _Alignas(128) int64_t start;
  Span sync, wait;
  int64_t lock;
  int level, thread, in_task;
} Slot;
typedef struct {
  const void* address;
  const char* source;  // Clang's ";file;function;line;column;;"
  int level, ancestor, flags, requested;
  int64_t instances, wall, fork, wait, sync, lock;  // ns; the last four averaged over threads
} Site;
typedef struct {
  Site site;
  int64_t forked;
  Slot* outer;
  Slot slots[];
} Instance;

static Site sites[MOST_SITES];
static int64_t* timeline[TIMELINE_INSTANCES];  // each: site, threads, fork, join, then starts and ends
static int recorded;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread Slot* current;
static __thread int64_t asked_for_lock;
static __thread const void* outlined;
static __thread const char* outlined_source;

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

// GCC's return address lies past the region, often on another line. The function that GCC has
// made of the region's body starts on the line that opens it, and is these calls' first argument.
#define NOTE_OUTLINED(name)                                                              \
  long name(void* body, long a, long b, long c, long d, long e, long f, long g, long h) { \
    static long (*next)(void*, long, long, long, long, long, long, long, long);          \
    if (!next) next = dlsym(RTLD_NEXT, #name);                                           \
    outlined = body;                                                                     \
    return next(body, a, b, c, d, e, f, g, h);                                           \
  }
NOTE_OUTLINED(GOMP_parallel)
NOTE_OUTLINED(GOMP_parallel_sections)
NOTE_OUTLINED(GOMP_parallel_reductions)
NOTE_OUTLINED(GOMP_parallel_loop_static)
NOTE_OUTLINED(GOMP_parallel_loop_dynamic)
NOTE_OUTLINED(GOMP_parallel_loop_guided)
NOTE_OUTLINED(GOMP_parallel_loop_runtime)
NOTE_OUTLINED(GOMP_parallel_loop_nonmonotonic_dynamic)
NOTE_OUTLINED(GOMP_parallel_loop_nonmonotonic_guided)
NOTE_OUTLINED(GOMP_parallel_loop_nonmonotonic_runtime)
NOTE_OUTLINED(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

// Clang's return address is lost in a tail call, and unrolling makes one region many. Its call names
// the body and the source line. C cannot pass `...` on, but libomp ignores arguments beyond `count`.
#define FOUR(a, i) a[i], a[i + 1], a[i + 2], a[i + 3]
#define SIXTEEN(a, i) FOUR(a, i), FOUR(a, i + 4), FOUR(a, i + 8), FOUR(a, i + 12)
#define SIXTY_FOUR(a, i) SIXTEEN(a, i), SIXTEEN(a, i + 16), SIXTEEN(a, i + 32), SIXTEEN(a, i + 48)
typedef struct { int32_t unused[4]; const char* source; } Where;
void __kmpc_fork_call(Where* where, int count, void* body, ...) {
  static void (*next)(Where*, int, void*, ...);
  if (!next) next = dlsym(RTLD_NEXT, "__kmpc_fork_call");
  if (count > MOST_SHARED) {
    fprintf(stderr, "kernelsweep: a parallel region shares more than %d variables\n", MOST_SHARED);
    _exit(1);
  }
  void* shared[MOST_SHARED];
  va_list given;
  va_start(given, body);
  for (int i = 0; i < count; ++i) shared[i] = va_arg(given, void*);
  va_end(given);
  outlined = body, outlined_source = where ? where->source : NULL;
  if (count <= 16) return next(where, count, body, SIXTEEN(shared, 0));
  next(where, count, body, SIXTY_FOUR(shared, 0), SIXTY_FOUR(shared, 64), SIXTY_FOUR(shared, 128), SIXTY_FOUR(shared, 192));
}

static void on_parallel_begin(Data* task, const void* frame, Data* region, unsigned requested, int flags, const char* returns_to) {
  const size_t size = sizeof(Instance) + requested * sizeof(Slot);
  Instance* instance = region->ptr = memset(aligned_alloc(_Alignof(Instance), size), 0, size);
  const void* address = outlined ? outlined : returns_to ? returns_to - 1 : NULL;
  instance->site = (Site){address, outlined_source, current ? current->level + 1 : 0, current ? current->thread : 0, flags, requested};
  instance->outer = current;
  outlined = outlined_source = NULL;
  instance->forked = now();
}

static void on_implicit_task(int endpoint, Data* region, Data* task, unsigned threads, unsigned thread, int flags) {
  if (endpoint != SCOPE_BEGIN) return;
  Instance* instance = region ? region->ptr : NULL;
  const int has_slot = instance && thread < (unsigned)instance->site.requested && (!(flags & TASK_INITIAL) || instance->site.flags & LEAGUE);
  current = task->ptr = has_slot ? &instance->slots[thread] : NULL;
  if (current) current->start = now(), current->level = instance->site.level, current->thread = thread;
}

static void mark(Span* span, int begins) {
  const int64_t time = now();
  if (span->since) span->total += time - span->since;
  span->since = begins ? time : 0;
}

// With no region, it is the late end of a last barrier, and its slot is gone. A taskgroup spans its
// whole body, so only its waiting counts.
static void on_sync(int kind, int endpoint, Data* region, Data* task, const void* address) {
  if (region && task->ptr && kind != TASKGROUP) mark(&((Slot*)task->ptr)->sync, endpoint == SCOPE_BEGIN);
}

static void on_wait(int kind, int endpoint, Data* region, Data* task, const void* address) {
  Slot* slot = region ? task->ptr : NULL;
  if (slot && kind == TASKGROUP && endpoint == SCOPE_BEGIN) mark(&slot->sync, 1);
  if (slot) mark(&slot->wait, endpoint == SCOPE_BEGIN);
  if (slot && kind == TASKGROUP && endpoint != SCOPE_BEGIN) mark(&slot->sync, 0);
}

// Locks, critical sections and `ordered`.
static void on_acquire(void) { asked_for_lock = now(); }

static void on_acquired(void) {
  if (current && !current->sync.since) current->lock += now() - asked_for_lock;
}

// A thread that runs tasks at a barrier is working, not waiting.
static void on_task_schedule(Data* prior, int status, Data* next) {
  Slot *left = prior ? prior->ptr : NULL, *resumed = next ? next->ptr : NULL;
  if (left && left->wait.since) left->in_task = 1, mark(&left->sync, 0), mark(&left->wait, 0);
  if (resumed && resumed->in_task) resumed->in_task = 0, mark(&resumed->sync, 1), mark(&resumed->wait, 1);
}

static Site* site_of(const Site* wanted) {
  size_t at = ((uintptr_t)wanted->address * 31 + wanted->level * 1021 + wanted->ancestor) % MOST_SITES;
  for (int tries = 0; tries < MOST_SITES; ++tries, at = (at + 1) % MOST_SITES) {
    Site* site = &sites[at];
    if (!site->instances) *site = *wanted, site->source = strdup(wanted->source ?: "");
    if (site->address == wanted->address && site->level == wanted->level && site->ancestor == wanted->ancestor) return site;
  }
  fprintf(stderr, "kernelsweep: more than %d parallel regions\n", MOST_SITES);
  _exit(1);
}

static void on_parallel_end(Data* region, Data* task, int flags, const void* address) {
  const int64_t joined = now();
  Instance* instance = region->ptr;
  if (!instance) return;
  int threads = 0;
  int64_t last = 0, fork = 0, wait = 0, sync = 0, locked = 0;
  for (; threads < instance->site.requested && instance->slots[threads].start; ++threads)
    if (instance->slots[threads].wait.since > last) last = instance->slots[threads].wait.since;
  for (Slot* slot = instance->slots; slot < instance->slots + threads; ++slot) {
    fork += slot->start - instance->forked, locked += slot->lock;
    wait += slot->lock + slot->wait.total + (slot->wait.since ? last - slot->wait.since : 0);
    sync += slot->lock + slot->sync.total + (slot->sync.since ? joined - slot->sync.since : 0);
  }

  pthread_mutex_lock(&lock);
  Site* site = site_of(&instance->site);
  ++site->instances, site->wall += joined - instance->forked;
  if (instance->site.requested > site->requested) site->requested = instance->site.requested;
  if (threads) site->fork += fork / threads, site->wait += wait / threads, site->sync += sync / threads, site->lock += locked / threads;
  if (!site->level && recorded < TIMELINE_INSTANCES) {
    int64_t* row = timeline[recorded++] = malloc((4 + 2 * threads) * sizeof(int64_t));
    row[0] = site - sites, row[1] = threads, row[2] = instance->forked, row[3] = joined;
    for (int t = 0; t < threads; ++t)
      row[4 + 2 * t] = instance->slots[t].start, row[5 + 2 * t] = instance->slots[t].sync.since ?: joined;
  }
  pthread_mutex_unlock(&lock);
  current = instance->outer;
  region->ptr = NULL;
  free(instance);
}

static int initialize(void* (*lookup)(const char*), int device, Data* data) {
  int (*set_callback)(int, void*) = lookup("ompt_set_callback");
  set_callback(PARALLEL_BEGIN, on_parallel_begin);
  set_callback(PARALLEL_END, on_parallel_end);
  set_callback(IMPLICIT_TASK, on_implicit_task);
  set_callback(SYNC, on_sync);
  set_callback(SYNC_WAIT, on_wait);
  set_callback(TASK_SCHEDULE, on_task_schedule);
  set_callback(MUTEX_ACQUIRE, on_acquire);
  set_callback(MUTEX_ACQUIRED, on_acquired);
  return 1;
}

static void finalize(Data* data) {
  char path[4096], program[4096] = "";
  snprintf(path, sizeof path, "%s/XXXXXX", getenv("KERNELSWEEP_REGIONS") ?: "/nonexistent");
  FILE* out = fdopen(mkstemp(path), "w");
  if (!out || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  fprintf(out, "rank %s\n", getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: getenv("SLURM_PROCID") ?: "0");
  for (Site* s = sites; s < sites + MOST_SITES; ++s) {
    Dl_info info;
    struct link_map* module;
    if (!s->instances || !s->address || !dladdr1(s->address, &info, (void**)&module, RTLD_DL_LINKMAP)) continue;
    fprintf(out, "site %ld %ld %d %d %d %d %d %ld %ld %ld %ld %ld %ld %s\n", s - sites, (long)s->address - module->l_addr,
            s->level, s->ancestor, !!(s->flags & INVOKER_PROGRAM), !!(s->flags & LEAGUE), s->requested,
            s->instances, s->wall, s->fork, s->wait, s->sync, s->lock, *module->l_name ? module->l_name : program);
    fprintf(out, "source %ld %s\n", s - sites, s->source);
  }
  for (int i = 0; i < recorded; ++i) {
    fprintf(out, "instance %ld", timeline[i][0]);
    for (int j = 2; j < 4 + 2 * timeline[i][1]; ++j) fprintf(out, " %ld", timeline[i][j] - timeline[0][2]);
    fputc('\n', out);
  }
  fclose(out);
}

void* ompt_start_tool(unsigned version, const char* runtime) {
  static struct { void *initialize, *finalize; Data data; } tool = {initialize, finalize};
  return &tool;
}
