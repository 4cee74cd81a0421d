// The parts of NVML and libcuda that describe a machine's GPUs, for machines that tests lack.
// FAKE_MACHINE names the machine. cuInit appends the GPUs that its caller may see to FAKE_LOG.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, NO_DEVICE = 100, WHOLE = -1, EMPTY = -2 };

typedef struct {
  const char *machine, *name, *uuid;
  int arch;
  int mig_slot; // The slot of its one MIG instance, or WHOLE, or EMPTY.
} Device;

#define UUID(digit) "0000000" #digit "-0000-0000-0000-000000000000"

// Each machine's cards are in bus order, and the last is the fastest.
static const Device CARDS[] = {
    {"one", "NVIDIA H100", "GPU-" UUID(1), 90, WHOLE},
    {"mixed", "NVIDIA T400", "GPU-" UUID(1), 75, WHOLE},
    {"mixed", "NVIDIA RTX A6000", "GPU-" UUID(2), 86, WHOLE},
    {"mig", "NVIDIA T400", "GPU-" UUID(1), 75, WHOLE},
    {"mig", "NVIDIA A100", "GPU-" UUID(2), 80, 2},
    {"only-mig", "NVIDIA A100", "GPU-" UUID(1), 80, 2},
    {"empty-mig", "NVIDIA A100", "GPU-" UUID(1), 80, EMPTY},
    {"t4", "Tesla T4", "GPU-" UUID(1), 75, WHOLE},
    {"4090", "NVIDIA GeForce RTX 4090", "GPU-" UUID(1), 89, WHOLE},
    {"b200", "NVIDIA B200", "GPU-" UUID(1), 100, WHOLE},
    {"orin", "Orin (nvgpu)", UUID(1), 87, WHOLE},
};
static const Device INSTANCE = {"", "NVIDIA A100 MIG 1g.5gb", "MIG-" UUID(3), 0, WHOLE};

static const Device *card(unsigned index) {
  for (size_t i = 0; i < sizeof CARDS / sizeof *CARDS; ++i)
    if (strcmp(CARDS[i].machine, getenv("FAKE_MACHINE")) == 0 && index-- == 0) return &CARDS[i];
  return NULL;
}

int nvmlInit_v2(void) { return getenv("FAKE_CRASH") ? raise(SIGKILL) : 0; }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return !strncpy(text, getenv("FAKE_MODULE") ?: "590.48.01", size); }
int nvmlDeviceGetName(const Device *it, char *text, unsigned size) { return !strncpy(text, it->name, size); }
int nvmlDeviceGetUUID(const Device *it, char *text, unsigned size) { return !strncpy(text, it->uuid, size); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Device **it) { return !(*it = card(index)); }
int nvmlDeviceGetMaxMigDeviceCount(const Device *it, unsigned *count) { return !(*count = 7); }

// FAKE_CUDA is the driver's release of CUDA, such as 12080.
int nvmlSystemGetCudaDriverVersion_v2(int *version) {
  const char *number = getenv("FAKE_CUDA");
  *version = number ? atoi(number) : 0;
  return number ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
  for (*count = 0; card(*count);) ++*count;
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(const Device *it, int *major, int *minor) {
  *major = it->arch / 10, *minor = it->arch % 10;
  return it->arch ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetMigMode(const Device *it, unsigned *current, unsigned *pending) {
  *current = *pending = 1;
  return it->mig_slot == WHOLE ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Device *it, unsigned slot, const Device **instance) {
  *instance = &INSTANCE;
  return it->mig_slot == (int)slot ? 0 : NOT_FOUND;
}

// A CUDA device is its card's index. Only a list that is one number is understood.
static int cuda_devices[8], cuda_count;

int cuInit(unsigned flags) {
  const char *list = getenv("CUDA_VISIBLE_DEVICES");
  FILE *log = fopen(getenv("FAKE_LOG"), "a");
  fprintf(log, "%s\n", list ? list : "all");
  fclose(log);
  unsigned cards;
  nvmlDeviceGetCount_v2(&cards);
  for (unsigned number = 0; number < cards; ++number)
    if (!list || (strlen(list) == 1 && atoi(list) == number)) cuda_devices[cuda_count++] = cards - 1 - number;
  return cuda_count ? 0 : NO_DEVICE;
}

int cuDeviceGetCount(int *count) { return !(*count = cuda_count); }
int cuDeviceGet(int *device, int number) { return (*device = cuda_devices[number]) < 0; }

int cuDeviceGetUuid_v2(unsigned char uuid[16], int device) {
  const Device *it = card(device)->mig_slot >= 0 ? &INSTANCE : card(device);
  memset(uuid, 0, 16);
  uuid[3] = strtoul(it->uuid + strlen("GPU-"), NULL, 16);
  return 0;
}

#ifdef CUDA
__attribute__((constructor)) static void show_visible_devices(void) {
  fprintf(stderr, "libcuda sees [%s]\n", getenv("CUDA_VISIBLE_DEVICES") ?: "all");
}
#endif

// On WSL2, libcuda.so.1 only loads the driver from Windows' driver store.
#ifdef LOADS
__attribute__((constructor)) static void load_driver(void) { dlopen(LOADS, RTLD_NOW); }
#endif
