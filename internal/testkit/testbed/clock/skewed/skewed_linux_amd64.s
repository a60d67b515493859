#include "textflag.h"

#define CLOCK_MONOTONIC 1

GLOBL original<>(SB), NOPTR, $8 // the vDSO's clock_gettime
GLOBL offsets<>(SB), NOPTR, $8  // the shared clock.Clock
GLOBL first<>(SB), NOPTR, $8    // the monotonic offset at the start
GLOBL latest<>(SB), NOPTR, $8   // the highest monotonic time that was read

// func install(offsets *clock.Clock, firstMonotonicOffset int64) bool
TEXT ·install(SB), NOSPLIT, $0-17
	MOVQ  offsets+0(FP), AX
	MOVQ  AX, offsets<>(SB)
	MOVQ  firstMonotonicOffset+8(FP), AX
	MOVQ  AX, first<>(SB)
	MOVQ  runtime·vdsoClockgettimeSym(SB), AX
	MOVQ  AX, original<>(SB)
	TESTQ AX, AX
	SETNE ret+16(FP)
	JEQ   done
	LEAQ  gettime<>(SB), AX
	MOVQ  AX, runtime·vdsoClockgettimeSym(SB)

done:
	RET

// gettime is called as C's clock_gettime, with the clock in DI and a timespec at SI.
TEXT gettime<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ DI
	PUSHQ SI
	PUSHQ SI // aligns the stack
	MOVQ  original<>(SB), AX
	CALL  AX
	POPQ  SI
	POPQ  SI
	POPQ  DI
	CMPL  DI, $CLOCK_MONOTONIC
	JHI   done

	MOVQ  0(SI), AX
	IMULQ $1000000000, AX
	ADDQ  8(SI), AX
	MOVQ  offsets<>(SB), CX
	MOVL  DI, DI
	ADDQ  (CX)(DI*8), AX
	CMPL  DI, $CLOCK_MONOTONIC
	JNE   store
	SUBQ  first<>(SB), AX
	MOVQ  AX, DX

raise:
	MOVQ latest<>(SB), AX
	CMPQ DX, AX
	JLE  store
	LOCK
	CMPXCHGQ DX, latest<>(SB)
	JNE  raise
	MOVQ DX, AX

store:
	XORL DX, DX
	MOVQ $1000000000, CX
	DIVQ CX
	MOVQ AX, 0(SI)
	MOVQ DX, 8(SI)
	XORL AX, AX

done:
	RET
