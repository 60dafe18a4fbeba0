// Every kind of key is sorted as an unsigned integer of its size, through a map that keeps order
// and puts NaNs last (see keytypes.py). build_cuda.py defines the constants above.

typedef unsigned long long position;
#if KEY_BITS == 32
typedef unsigned key;
#else
typedef unsigned long long key;
#endif
constexpr key SIGN = key(1) << (KEY_BITS - 1), LAST = ~key(0);
constexpr key NEGATIVE_NANS = (key(1) << (KEY_BITS == 32 ? 23 : 52)) - 1;

__device__ __forceinline__ key encoded(key bits) {
#ifdef KEY_IS_FLOAT
  return (bits & SIGN ? ~bits : bits | SIGN) - NEGATIVE_NANS;
#elif defined(KEY_IS_INT)
  return bits ^ SIGN;
#else
  return bits;
#endif
}

__device__ __forceinline__ key decoded(key code) {
#ifdef KEY_IS_FLOAT
  code += NEGATIVE_NANS;
  return code & SIGN ? code ^ SIGN : ~code;
#else
  return encoded(code);
#endif
}

__device__ __forceinline__ void order(key& a, key& b) {
  const key low = a < b ? a : b;
  b = a < b ? b : a;
  a = low;
}

extern "C" __global__ void pad(key* keys, long long count) {
  const position i = (position)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) keys[i] = decoded(LAST);
}

