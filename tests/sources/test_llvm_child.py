import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bcsurvey.llvm.assembler import assemble
from bcsurvey.llvm.child import LlvmError, LlvmTimeoutError, call

BROKEN = """
define i32 @f() {
  %a = add i32 %b, 1
  %b = add i32 %a, 1
  ret i32 %b
}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
"""


def child_id():
    return call(os.getpid, seconds=60).value


def test_the_child_is_reused_even_after_an_exception():
    first = child_id()
    with pytest.raises(LlvmError, match="invalid literal"):
        call(int, "x", seconds=60)
    assert child_id() == first != os.getpid()


def test_each_call_reports_only_its_own_output():
    assert call(os.write, 2, b"a long first line\xff", seconds=60).stderr.endswith("line\\xff")
    assert call(os.write, 1, b"second", seconds=60) == (6, "second")
    assert call(abs, -1, seconds=60) == (1, "")


def test_an_abort_is_reported_with_llvms_words_and_survived():
    with pytest.raises(LlvmError, match=r"(?s)does not dominate.*Abort"):
        assemble(BROKEN, 60)
    assert assemble("@g = global i8 0", 60).value.startswith(b"BC\xc0\xde")


def test_the_time_limit():
    with pytest.raises(LlvmTimeoutError, match=r"0\.05 seconds"):
        call(time.sleep, 600, seconds=0.05)
    assert call(abs, -1, seconds=60).value == 1


def test_a_child_that_died_while_idle_costs_no_call():
    first = child_id()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert child_id() != first


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda n: call(abs, -n, seconds=60).value, range(200))
        assert list(answers) == list(range(200))


def test_earlier_modules_leave_no_trace():
    text = "%pair = type { i8, i8 }\n@g = global %pair zeroinitializer"
    assert assemble(text, 60) == assemble(text, 60)
