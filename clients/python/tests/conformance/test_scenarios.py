import re

import pytest
import yaml
from driver import Driver
from servers import ROOT, fails_with


class Loader(yaml.SafeLoader):
    """PyYAML reads YAML 1.1, in which `no` and `on` are not text, and 1e308 is."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":bool")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(true|false)$"), "tf")
Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[\d.]+e-?\d+$"), "-0123456789")

SCENARIOS = [
    pytest.param(scenario, id=f"{path.stem}: {scenario['name']}")
    for path in sorted((ROOT / "test" / "scenarios").glob("*.yaml"))
    for scenario in yaml.load(path.read_text("utf-8"), Loader)
]


def matches(result, want):
    if isinstance(want, list):
        return isinstance(result, list) and len(result) == len(want) and all(map(matches, result, want))
    if isinstance(want, dict):
        return isinstance(result, dict) and all(matches(result.get(field), want[field]) for field in want)
    if isinstance(result, float) and isinstance(want, int | float):
        return abs(result - want) <= 1e-9
    return result == want


def judge(step, result):
    if step["do"] == "batch":
        for inner, inner_result in zip(step["steps"], result, strict=True):
            judge(inner, inner_result)
    if "want" in step:
        assert matches(result, step["want"]), (step, result)
    elif step["do"] in ("put", "append", "replace"):
        assert result == "stored", step
    else:
        assert result != "late", step


@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_scenario(scenario, server, client, name):
    if unmet := set(scenario.get("needs", [])) - {"restart"}:
        pytest.skip(f"needs {', '.join(unmet)}")
    driver = Driver(server, client, name)
    for step in [
        {"do": "open", "states": scenario.get("states"), "inputs": scenario.get("inputs")},
        *scenario["steps"],
    ]:
        if "error" in step:
            with fails_with(step["error"]) as failure:
                await driver.perform(step)
            assert matches(failure.value.metadata, step.get("details", {}))
        else:
            judge(step, await driver.perform(step))
