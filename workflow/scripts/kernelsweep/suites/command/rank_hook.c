// Preloaded into a launcher's ranks. It gives each CPUs of its own, and notes where each ran.
//
// It is linked to start before all other libraries, since an OpenMP runtime reads the CPUs as it
// loads. So getenv() does not work yet.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct { cpu_set_t parts[8]; } Cpus;  // 8,192 of them
enum { MOST_CPUS = 8 * sizeof(Cpus) };

static char** variables;
static char path[4096], node[256], host[256];
static Cpus at_start;
static pid_t owner;
static int threads, world;  // of OpenMP, and the size of MPI's; 0 if unknown

static char* variable(const char* name) {
  const size_t length = strlen(name);
  for (char** entry = variables; *entry; ++entry)
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=') return *entry + length + 1;
  return NULL;
}

static int number(const char* text) {
  int value = 0;
  for (; text && *text >= '0' && *text <= '9'; ++text) value = 10 * value + *text - '0';
  return value;
}

// Slurm lists all nodes, as in "2(x3),1".
static int slurm_tasks_here(void) {
  int before = number(variable("SLURM_NODEID"));
  for (const char* at = variable("SLURM_STEP_TASKS_PER_NODE"); at; at = strchr(at + 1, ',')) {
    const char* tasks = at + (*at == ',');
    const char* end = tasks + strspn(tasks, "0123456789");
    if ((before -= *end == '(' ? number(end + 2) : 1) < 0) return number(tasks);
  }
  return 1;
}

// Only ever narrows, so a binding that the user has asked of the launcher holds.
static void take_share(int place, int ranks_here) {
  const int allowed = CPU_COUNT_S(sizeof(Cpus), at_start.parts);
  const int share = number(variable("KERNELSWEEP_THREADS")) ?: allowed / ranks_here;
  if (!share || allowed < share * ranks_here) return;
  Cpus left = at_start, own = {0};
  const char* preferred = variable("KERNELSWEEP_CPUS");  // as in ",7,6,5"
  for (int seen = 0, other = 0; seen < (place + 1) * share && other < MOST_CPUS;) {
    const int cpu = preferred ? number(preferred + 1) : other++;
    if (preferred) preferred = strchr(preferred + 1, ',');
    if (!CPU_ISSET_S(cpu, sizeof(Cpus), left.parts)) continue;
    CPU_CLR_S(cpu, sizeof(Cpus), left.parts);
    if (seen++ >= place * share) CPU_SET_S(cpu, sizeof(Cpus), own.parts);
  }
  if (!sched_setaffinity(0, sizeof(Cpus), own.parts)) at_start = own;
}

static void note(const Cpus* cpus) {
  struct rusage used;
  getrusage(RUSAGE_SELF, &used);
  char line[1024 + 5 * MOST_CPUS];
  const long microseconds = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  int length = sprintf(line, "%s %s %d %ld %ld %d %d", node, host, owner, microseconds, used.ru_maxrss, threads, world);
  for (int cpu = 0; cpu < MOST_CPUS; ++cpu)
    if (CPU_ISSET_S(cpu, sizeof(Cpus), cpus->parts)) length += sprintf(line + length, " %d", cpu);
  line[length++] = '\n';
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (file >= 0) (void)!write(file, line, length), close(file);
}

// Slurm starts the daemons of mpirun as if they were ranks, and they pass its variables on.
static int is_a_daemon(const char* program) {
  const char* name = basename(program);
  return !strcmp(name, "orted") || !strcmp(name, "prted") || strstr(name, "pmi_proxy") || strstr(name, "bstrap_proxy");
}

static void begin_notes(int rank) {
  gethostname(host, sizeof host - 1);
  snprintf(node, sizeof node, "%s", variable("SLURMD_NODENAME") ?: host);
  snprintf(path, sizeof path, "%s/%d", variable("KERNELSWEEP_RANKS") ?: "/nonexistent", rank);
  owner = getpid();
  note(&at_start);
}

// Python loads its MPI out of everyone else's sight, so each library is asked.
static void* of_mpi(const char* name) {
  void* found = dlsym(RTLD_DEFAULT, name);
  for (struct link_map* library = _r_debug.r_map; library && !found; library = library->l_next) {
    void* handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) found = dlsym(handle, name), dlclose(handle);
  }
  return found;
}

// Under the wrong launcher, or none, each process is a whole MPI program of its own.
int MPI_Finalize(void) {
  void* all = of_mpi("ompi_mpi_comm_world");
  if (!all && of_mpi("MPIR_Dup_fn")) all = (void*)0x44000000;  // MPI_COMM_WORLD of MPICH and its kin
  int (*size_of)(void*, int*) = of_mpi("PMPI_Comm_size");
  if (all && size_of) size_of(all, &world);
  if (!owner && world) sched_getaffinity(0, sizeof(Cpus), at_start.parts), begin_notes(0);
  int (*next)(void) = dlsym(RTLD_NEXT, "MPI_Finalize") ?: of_mpi("PMPI_Finalize");
  return next ? next() : 0;
}

__attribute__((constructor)) static void start(int count, char** words, char** given) {
  variables = given;
  const char *folder = variable("KERNELSWEEP_RANKS"), *rank, *place, *ranks_here = NULL;
  if (!folder || !count || is_a_daemon(words[0])) return;
  if ((place = variable("OMPI_COMM_WORLD_LOCAL_RANK")))
    rank = variable("OMPI_COMM_WORLD_RANK"), ranks_here = variable("OMPI_COMM_WORLD_LOCAL_SIZE");
  else if ((place = variable("MPI_LOCALRANKID")))  // MPICH and Intel MPI
    rank = variable("PMI_RANK"), ranks_here = variable("MPI_LOCALNRANKS");
  else if ((place = variable("SLURM_LOCALID")))
    rank = variable("SLURM_PROCID");
  else
    return;
  sched_getaffinity(0, sizeof(Cpus), at_start.parts);
  char* is_first = variable("KERNELSWEEP_UNPINNED");  // changed in place, for the rank's children
  if (is_first && *is_first == '1') *is_first = '0', take_share(number(place), number(ranks_here) ?: slurm_tasks_here());
  begin_notes(number(rank));
}

// A runtime may have bound this thread to one of the rank's CPUs. Only a move beyond them is news.
__attribute__((destructor)) static void end(void) {
  if (!owner) return;
  Cpus now, both;
  sched_getaffinity(0, sizeof(Cpus), now.parts);
  CPU_OR_S(sizeof(Cpus), both.parts, now.parts, at_start.parts);
  owner = getpid();
  if (dlsym(RTLD_DEFAULT, "omp_get_max_threads")) threads = number(getenv("OMP_NUM_THREADS"));
  note(CPU_EQUAL_S(sizeof(Cpus), both.parts, at_start.parts) ? &at_start : &now);
}
