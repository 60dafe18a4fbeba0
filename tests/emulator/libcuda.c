// The few driver calls that the probe makes, answering for a GPU that is not there.
#include <string.h>

int cuInit(unsigned flags) { return 0; }
int cuDevicePrimaryCtxReset_v2(int device) { return 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal; }
int cuDeviceGetName(char* name, int size, int device) { return !strncpy(name, "Emulated GPU", size); }
int cuDeviceGetPCIBusId(char* id, int size, int device) { return !strncpy(id, "0000:01:00.0", size); }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return !(*bytes = 1u << 30); }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == 75 ? 8 : attribute == 76 ? 6 : attribute == 97 ? 99 * 1024 : -1;
  return 0;
}
