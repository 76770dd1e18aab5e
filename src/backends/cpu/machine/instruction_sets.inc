// The instruction sets that kernels are compiled for, worst first within each architecture.
// isa.h and CMakeLists.txt both read this list, the second by a pattern: keep each row on one line.
//
// The columns are: the enumerator; the name in CIRCLET_MAX_ISA; the set whose NAME.simd.cc files it
// shares; Highway's target; the compiler's target attribute, which on x86 adds to Highway's; the
// features that it needs; and those that single micro-kernels may use if the processor has them.
// On Arm, GCC inlines Highway only with "crypto", which no kernel uses. 32-bit Arm has "neon" alone.

// clang-format off
CIRCLET_X86_ISA(kSse4, "sse4", kSse4, HWY_SSE4, "", kSse42, 0)
CIRCLET_X86_ISA(kAvx2, "avx2", kAvx2, HWY_AVX2, "", kSse42 | kAvx2, 0)
CIRCLET_X86_ISA(kAvxVnni, "avxvnni", kAvx2, HWY_AVX2, ",avxvnni", kSse42 | kAvx2 | kAvxVnni, 0)
CIRCLET_X86_ISA(kAvx512, "avx512", kAvx512, HWY_AVX3, "", kSse42 | kAvx2 | kAvx512, 0)
CIRCLET_X86_ISA(kAvx512Vnni, "avx512vnni", kAvx512, HWY_AVX3, ",avx512vnni", kSse42 | kAvx2 | kAvx512 | kAvx512Vnni, kAvx512Vbmi | kAvx512Bf16)
CIRCLET_X86_ISA(kAmx, "amx", kAvx512, HWY_AVX3, ",avx512vnni,amx-tile,amx-int8", kSse42 | kAvx2 | kAvx512 | kAvx512Vnni | kAmxInt8, kAvx512Vbmi | kAvx512Bf16 | kAmxBf16)
CIRCLET_ARM_ISA(kNeon, "neon", kNeon, HWY_NEON, "+crypto", kNeon, 0)
CIRCLET_ARM_ISA(kNeonDot, "neon_dot", kNeon, HWY_NEON, "arch=armv8.2-a+crypto+dotprod", kNeon | kDotProd, kFp16)
CIRCLET_ARM_ISA(kNeonI8mm, "neon_i8mm", kNeon, HWY_NEON, "arch=armv8.2-a+crypto+dotprod+i8mm", kNeon | kDotProd | kI8mm, kFp16)
// clang-format on

#undef CIRCLET_X86_ISA
#undef CIRCLET_ARM_ISA
