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
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// From the OpenMP 5.0 specification, chapter 4, so that no omp-tools.h is needed.
typedef union { uint64_t value; void* ptr; } Data;
enum { PARALLEL_BEGIN = 3, PARALLEL_END = 4, TASK_CREATE = 5, TASK_SCHEDULE = 6, IMPLICIT_TASK = 7, SYNC_WAIT = 16, SYNC = 23 };
enum { MUTEX_ACQUIRE = 26, MUTEX_ACQUIRED = 27, TASKGROUP = 6 };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1, INVOKER_PROGRAM = 1, LEAGUE = 0x40000000 };
enum { TASK_TASKWAIT = 0x10, TASKWAIT_COMPLETE = 8 };  // OpenMP 5.1

enum { MOST_SITES = 16384, MOST_SHARED = 256, TIMELINE_INSTANCES = 1000 };

typedef struct {
  int64_t since, total;  // `since` is 0 outside it
} Span;
typedef struct Slot {
  _Alignas(128) int64_t start;
  Span sync, wait;
  int64_t lock;
  int level, thread;
} Slot;
// A task's data: what it waits in, and for a thread's implicit task, its slot in the bits above.
enum { IN_SYNC = 1, IN_WAIT = 2 };
typedef struct {
  const void *address, *call;  // its body, and where that is called
  const char* source;  // Clang's ";file;function;line;column;;"
  int level, ancestor, flags, requested;
  int64_t instances, wall, fork, wait, sync, lock;  // ns; the last four averaged over threads
} Site;
typedef struct {
  Site site;
  int64_t forked;
  Slot* outer;
  void** scans;  // a list of the memory that its loops have shared
  Slot slots[];
} Instance;

static Site sites[MOST_SITES];
static int64_t* timeline[TIMELINE_INSTANCES];  // each: site, threads, fork, join, then starts and ends
static int recorded;
static int64_t first_fork, last_join;  // 0 until a region has ended
static pid_t owner;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread Slot* current;
static __thread int64_t asked_for_lock;
static __thread const void *outlined, *outlined_at;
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
    outlined = body, outlined_at = __builtin_return_address(0);                          \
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

// For `scan` and `lastprivate(conditional:)`, GCC asks for zeroed memory that the team shares. libomp
// refuses that, so one thread makes it.
static void share(void** memory) {
  void* (*copy_start)(void) = dlsym(RTLD_NEXT, "GOMP_single_copy_start");
  void (*copy_end)(void*) = dlsym(RTLD_NEXT, "GOMP_single_copy_end");
  void** block = copy_start();
  if (!block) {
    block = calloc(1, 2 * sizeof(void*) + (size_t)*memory);
    Instance* instance = current ? (Instance*)((char*)(current - current->thread) - offsetof(Instance, slots)) : NULL;
    if (instance) *block = instance->scans, instance->scans = block;
    copy_end(block);
  }
  *memory = block + 2;
}
#define SHARING(name, parameters, ...)        \
  long name parameters {                      \
    static long(*next) parameters;            \
    if (!next) next = dlsym(RTLD_NEXT, #name); \
    if (memory) share(memory);                \
    return next(__VA_ARGS__, NULL);           \
  }
#define EIGHT long a, long b, long c, long d, long e, long f, long g, long h
SHARING(GOMP_sections2_start, (long a, long b, void** memory), a, b)
SHARING(GOMP_loop_start, (EIGHT, void** memory), a, b, c, d, e, f, g, h)
SHARING(GOMP_loop_ordered_start, (EIGHT, void** memory), a, b, c, d, e, f, g, h)
SHARING(GOMP_loop_ull_start, (EIGHT, long i, void** memory), a, b, c, d, e, f, g, h, i)
SHARING(GOMP_loop_ull_ordered_start, (EIGHT, long i, void** memory), a, b, c, d, e, f, g, h, i)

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
  outlined = body, outlined_at = __builtin_return_address(0), outlined_source = where ? where->source : NULL;
  if (count <= 16) return next(where, count, body, SIXTEEN(shared, 0));
  next(where, count, body, SIXTY_FOUR(shared, 0), SIXTY_FOUR(shared, 64), SIXTY_FOUR(shared, 128), SIXTY_FOUR(shared, 192));
}

static void on_parallel_begin(Data* task, const void* frame, Data* region, unsigned requested, int flags, const char* returns_to) {
  const size_t size = sizeof(Instance) + requested * sizeof(Slot);
  Instance* instance = region->ptr = memset(aligned_alloc(_Alignof(Instance), size), 0, size);
  const void* address = outlined ? outlined : returns_to ? returns_to - 1 : NULL;
  instance->site = (Site){address, outlined ? (char*)outlined_at - 1 : address, outlined_source, current ? current->level + 1 : 0, current ? current->thread : 0, flags, requested};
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

static void set_state(Data* task, int state, int begins) {
  Slot* slot = (Slot*)(task->value & ~(uint64_t)(IN_SYNC | IN_WAIT)) ?: current;
  task->value = begins ? task->value | state : task->value & ~(uint64_t)state;
  if (slot && state & IN_SYNC) mark(&slot->sync, begins);
  if (slot && state & IN_WAIT) mark(&slot->wait, begins);
}

// With no region, it is the late end of a last barrier, and its slot is gone. A taskgroup spans its
// whole body, so only its waiting counts.
static void on_sync(int kind, int endpoint, Data* region, Data* task, const void* address) {
  if (region && kind != TASKGROUP) set_state(task, IN_SYNC, endpoint == SCOPE_BEGIN);
}

static void on_wait(int kind, int endpoint, Data* region, Data* task, const void* address) {
  if (region) set_state(task, kind == TASKGROUP ? IN_SYNC | IN_WAIT : IN_WAIT, endpoint == SCOPE_BEGIN);
}

// `taskwait depend` is reported as a task of its own.
static void on_task_create(Data* parent, const void* frame, Data* task, int flags) {
  if (flags & TASK_TASKWAIT) set_state(task->ptr = parent, IN_SYNC | IN_WAIT, 1);
}

// Locks, critical sections and `ordered`.
static void on_acquire(void) { asked_for_lock = now(); }

static void on_acquired(void) {
  if (current && !current->sync.since) current->lock += now() - asked_for_lock;
}

// A thread waits only while the task that it runs does. At a barrier it may be running others.
static void on_task_schedule(Data* prior, int status, Data* next) {
  if (status == TASKWAIT_COMPLETE && prior->ptr) set_state(prior->ptr, IN_SYNC | IN_WAIT, 0), prior->ptr = NULL;
  if (!current || !next || !((prior->value | next->value) & (IN_SYNC | IN_WAIT))) return;
  mark(&current->sync, next->value & IN_SYNC), mark(&current->wait, next->value & IN_WAIT);
}

static Site* site_of(const Site* wanted) {
  size_t at = ((uintptr_t)wanted->call * 31 + wanted->level * 1021 + wanted->ancestor) % MOST_SITES;
  for (int tries = 0; tries < MOST_SITES; ++tries, at = (at + 1) % MOST_SITES) {
    Site* site = &sites[at];
    if (!site->instances) *site = *wanted, site->source = strdup(wanted->source ?: "");
    if (site->address == wanted->address && site->call == wanted->call && site->level == wanted->level && site->ancestor == wanted->ancestor) return site;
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
  if (!first_fork || instance->forked < first_fork) first_fork = instance->forked;
  last_join = joined;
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
  for (void **block = instance->scans, **next; block; block = next) next = *block, free(block);
  free(instance);
}

static void write_place(FILE* out, const char* kind, long site, const void* address, const char* program) {
  Dl_info info;
  struct link_map* module;
  if (dladdr1(address, &info, (void**)&module, RTLD_DL_LINKMAP))
    fprintf(out, "%s %ld %ld %s\n", kind, site, (long)address - module->l_addr, *module->l_name ? module->l_name : program);
}

// Writes what has been summed so far to a new file, and forgets it.
static void flush(void) {
  if (!first_fork) return;
  char path[4096], program[4096] = "";
  snprintf(path, sizeof path, "%s/XXXXXX", getenv("KERNELSWEEP_REGIONS") ?: "/nonexistent");
  FILE* out = fdopen(mkstemp(path), "w");
  if (!out || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  const char* rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: getenv("SLURM_PROCID") ?: "0";
  fprintf(out, "process %s %ld %ld\n", rank, first_fork, last_join);
  for (Site* s = sites; s < sites + MOST_SITES; ++s) {
    if (!s->instances) continue;
    fprintf(out, "site %ld %d %d %d %d %d %ld %ld %ld %ld %ld %ld\n", s - sites, s->level, s->ancestor,
            !!(s->flags & INVOKER_PROGRAM), !!(s->flags & LEAGUE), s->requested, s->instances, s->wall, s->fork, s->wait, s->sync, s->lock);
    write_place(out, "body", s - sites, s->address, program), write_place(out, "call", s - sites, s->call, program);
    fprintf(out, "source %ld %s\n", s - sites, s->source);
    *s = (Site){0};
  }
  for (int i = 0; i < recorded; ++i) {
    fprintf(out, "instance %ld", timeline[i][0]);
    for (int j = 2; j < 4 + 2 * timeline[i][1]; ++j) fprintf(out, " %ld", timeline[i][j] - timeline[0][2]);
    fputc('\n', out);
  }
  fclose(out);
  while (recorded) free(timeline[--recorded]);
  first_fork = 0;
}

// So a child starts with nothing, and its time is seen to lie between two stretches of its parent's.
static void before_fork(void) { pthread_mutex_lock(&lock), flush(); }
static void after_fork(void) { owner = getpid(), pthread_mutex_unlock(&lock); }

// Forked workers, such as Python's, end this way. A child of vfork() shares its parent's sums.
void _exit(int status) {
  if (owner == getpid() && !pthread_mutex_trylock(&lock)) flush();
  for (;;) syscall(SYS_exit_group, status);
}

static int initialize(void* (*lookup)(const char*), int device, Data* data) {
  int (*set_callback)(int, void*) = lookup("ompt_set_callback");
  if (!owner) pthread_atfork(before_fork, after_fork, after_fork);
  owner = getpid();
  set_callback(PARALLEL_BEGIN, on_parallel_begin);
  set_callback(PARALLEL_END, on_parallel_end);
  set_callback(IMPLICIT_TASK, on_implicit_task);
  set_callback(SYNC, on_sync);
  set_callback(SYNC_WAIT, on_wait);
  set_callback(TASK_CREATE, on_task_create);
  set_callback(TASK_SCHEDULE, on_task_schedule);
  set_callback(MUTEX_ACQUIRE, on_acquire);
  set_callback(MUTEX_ACQUIRED, on_acquired);
  return 1;
}

static void finalize(Data* data) { flush(); }

void* ompt_start_tool(unsigned version, const char* runtime) {
  static struct { void *initialize, *finalize; Data data; } tool = {initialize, finalize};
  return &tool;
}
