// CUB's radix sort, for gpu_sorts.py: nvcc -O3 -arch=native -shared -Xcompiler -fPIC cub.cu -o libcub.so
#include <cub/device/device_radix_sort.cuh>

// With no scratch, it only returns how much it needs.
#define SORT(name, T)                                                                    \
  extern "C" size_t name(void* scratch, size_t bytes, const T* keys, T* sorted, long n) { \
    cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, int(n));                \
    return bytes;                                                                        \
  }
SORT(int32, int)
SORT(uint32, unsigned)
SORT(float32, float)
SORT(int64, long long)
SORT(uint64, unsigned long long)
SORT(float64, double)
