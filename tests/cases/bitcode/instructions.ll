; Every instruction, each followed by a store of its result, whose type only value numbering gives.
; It has typed pointers, which LLVM 19 and 22 make opaque as they read it.
target datalayout = "e-A5"

%pair = type { i32, [4 x %inner] }
%inner = type <{ i8, double }>
%0 = type { %0*, void (%pair*)* }

@table = addrspace(1) global %pair zeroinitializer, !note !0
@chain = global %0 zeroinitializer
@text = constant [6 x i8] c"hello\00"
@other = alias %0, %0* @chain

declare i32 @personality(...)
declare i64 @callee(i32, ...)
declare !note !0 void @sink(%pair* byval(%pair))

define void @values(i32 %a, float %f, <4 x i16> %v, %pair* %p, i8* %out, <2 x %pair*> %many) !note !0 {
entry:
  %slot = alloca %inner, addrspace(5)
  %slots = bitcast i8* %out to %inner addrspace(5)**
  store %inner addrspace(5)* %slot, %inner addrspace(5)** %slots, !note !0
  store %pair addrspace(1)* @table, %pair addrspace(1)** undef
  store %0* @other, %0** undef
  store i64 (i32, ...)* @callee, i64 (i32, ...)** undef
  %sum = add nsw i32 %a, 1
  store atomic i32 %sum, i32* undef seq_cst, align 4
  %negated = fneg fast float %f
  store float %negated, float* undef
  %less = icmp slt <4 x i16> %v, zeroinitializer
  store <4 x i1> %less, <4 x i1>* undef
  %chosen = select <4 x i1> %less, <4 x i16> %v, <4 x i16> %v
  %lane = extractelement <4 x i16> %chosen, i32 %a
  store i16 %lane, i16* undef
  %inserted = insertelement <4 x i16> %v, i16 %lane, i64 0
  %shuffled = shufflevector <4 x i16> %inserted, <4 x i16> %v, <2 x i32> <i32 0, i32 5>
  store <2 x i16> %shuffled, <2 x i16>* undef
  %field = getelementptr inbounds %pair, %pair* %p, i64 0, i32 1, i32 %a, i32 1
  store double* %field, double** undef
  %fields = getelementptr %pair, <2 x %pair*> %many, i64 1, i32 0
  store <2 x i32*> %fields, <2 x i32*>* undef
  %spread = getelementptr i8, i8* %out, <4 x i16> %v
  store <4 x i8*> %spread, <4 x i8*>* undef
  %whole = load %pair, %pair* %p
  %part = extractvalue %pair %whole, 1, 2
  store %inner %part, %inner* undef
  %changed = insertvalue %pair %whole, i32 %a, 0
  %frozen = freeze %pair %changed
  store %pair %frozen, %pair* %p
  %seen = load atomic i8, i8* %out acquire, align 1
  %swapped = cmpxchg i8* %out, i8 %seen, i8 1 seq_cst seq_cst, !note !0
  store { i8, i1 } %swapped, { i8, i1 }* undef
  %before = atomicrmw add i8* %out, i8 1 monotonic
  store i8 %before, i8* %out
  fence release
  %next = va_arg i8* %out, double
  store double %next, double* undef
  %called = call i64 (i32, ...) @callee(i32 1, float %f)
  store i64 %called, i64* undef
  %rounded = call fast float undef(float %f)
  store float %rounded, float* undef
  call void asm sideeffect "", ""()
  call void @sink(%pair* byval(%pair) %p)
  br label %later
earlier:
  store i128 %ahead, i128* undef
  %twice = mul i128 %ahead, 36893488147419103232
  store i128 %twice, i128* undef
  ret void
later:
  %ahead = zext i32 %a to i128
  br label %earlier
}

define i32 @branches(i32 %a, i1 %c, i8* %target) personality i32 (...)* @personality {
entry:
  br i1 %c, label %second, label %first
first:
  switch i32 %a, label %third [
    i32 1, label %second
    i32 7, label %first
  ]
second:
  indirectbr i8* %target, [label %third, label %first]
third:
  %got = invoke i64 (i32, ...) @callee(i32 %a) [ "deopt"(i32 1) ] to label %done unwind label %pad
done:
  %merged = phi i64 [ %got, %third ]
  store i64 %merged, i64* undef
  ret i32 %a
pad:
  %caught = landingpad { i8*, i32 } cleanup
  store { i8*, i32 } %caught, { i8*, i32 }* undef
  resume { i8*, i32 } %caught
}

define void @funclets() personality i32 (...)* @personality {
entry:
  invoke void undef() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [i8* null]
  %inside = fadd half 1.0, 2.0
  store half %inside, half* undef
  catchret from %catch to label %done
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
done:
  unreachable
}

!0 = !{!"note", i64 -3, null}
