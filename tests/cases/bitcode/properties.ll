; The properties of globals, every kind of constant, attributes and the flags of instructions.
module asm ".text"

$group = comdat largest

declare void @plain()

@a = private unnamed_addr constant [3 x i16] [i16 1, i16 -2, i16 3], section "one", align 16
@b = weak_odr hidden thread_local(initialexec) global double 1.5, comdat($group)
@c = external dllimport global i32
@d = common protected global i128 0
@e = linkonce externally_initialized global <2 x float> <float 1.0, float -0.0>
@f = internal global { i128, i128, x86_fp80 } { i128 -36893488147419103232, i128 9223372036854775808, x86_fp80 0xK3FFF8000000000000000 }
@g = dso_local local_unnamed_addr global [2 x i16*] [i16* getelementptr inbounds ([3 x i16], [3 x i16]* @a, i64 0, i64 2), i16* poison]
@h = global i64 sub nuw (i64 ptrtoint (i128* @d to i64), i64 ptrtoint (i32* @c to i64))
@i = extern_weak global i8
@j = global { i8*, [2 x i8], i8 addrspace(1)* } { i8* blockaddress(@flags, %next), [2 x i8] c"a\FF", i8 addrspace(1)* addrspacecast (i8* @i to i8 addrspace(1)*) }
@k = global [2 x void ()*] [void ()* dso_local_equivalent @plain, void ()* no_cfi @plain]
@l = weak unnamed_addr alias i128, i128* @d
@m = ifunc void (), void ()* ()* @resolver

declare coldcc zeroext i8 @marked(i8* noalias nonnull align 8 dereferenceable(24), i16 signext) nounwind "key"="value" "bare"

define internal void ()* @resolver() section "two" align 32 gc "shadow-stack" prefix i32 7 prologue i8 9 {
  ret void ()* @plain
}

define available_externally fastcc void @tails(i8* %p) noinline optnone {
  musttail call fastcc void @tails(i8* %p)
  ret void
}

define void @flags(i32 %a, float %x, i32* %p, i8* %q) {
  %1 = shl nuw nsw i32 %a, 3
  %2 = udiv exact i32 %1, %a
  %3 = frem nnan arcp float %x, 2.5
  %4 = fcmp ninf ult float %3, %x
  %5 = select nsz i1 %4, float %x, float %3
  %6 = alloca i16, i32 %2, align 4096
  store atomic volatile i32 %2, i32* %p syncscope("agent") release, align 8
  %7 = cmpxchg weak volatile i32* %p, i32 1, i32 %2 syncscope("singlethread") acq_rel monotonic
  %8 = atomicrmw umax i32* %p, i32 -5 acquire
  %9 = notail call coldcc zeroext i8 @marked(i8* nonnull %q, i16 signext 4) cold
  call void @plain() [ "one"(i32 %8, i8 %9), "two"() ]
  %10 = call i32 asm "mov $1, $0", "=r,r"(i32 %a)
  br label %next
next:
  %11 = phi fast float [ %5, %0 ], [ %12, %next ]
  %12 = fneg reassoc float %11
  br label %next
}
