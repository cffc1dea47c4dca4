import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzzing import TARGETS, guarded


@pytest.fixture(scope="module", params=TARGETS)
def target(request, tmp_path_factory):
    return TARGETS[request.param](tmp_path_factory.mktemp("fuzz"))


@given(st.data())
def test_a_damaged_file_gives_a_result_or_a_message(target, data):
    run, seeds = target
    raw = bytearray(data.draw(st.sampled_from(seeds)))
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(raw)))
        raw[at : at + data.draw(st.integers(0, 3))] = data.draw(st.binary(max_size=4))
    guarded(run)(bytes(raw))
