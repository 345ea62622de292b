"""Each fuzz target on its past findings, and on a few seeded mutations."""
import pytest

from support import BUILD, ROOT, tool

FUZZ = BUILD / "fuzz"
SOURCES = ROOT / "tests" / "fuzz"
TARGETS = sorted(path.stem.removesuffix("_fuzzer") for path in SOURCES.glob("*_fuzzer.c"))


@pytest.mark.fuzz
@pytest.mark.parametrize("target", TARGETS)
def test_seeded_run(target, tmp_path):
    result = tool(FUZZ / f"{target}_fuzzer", "-seed=1", "-runs=400", "-entropic=0",
                  "-print_funcs=0", f"-artifact_prefix={FUZZ}/{target}-", tmp_path,
                  FUZZ / "seeds" / target, *SOURCES.glob(f"regressions/{target}"))
    assert "Done 400 runs" in result.stderr
    # Mutations found new paths, so the target gets past the checks at its input's start.
    assert any(tmp_path.iterdir())
