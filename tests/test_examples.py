import re

from tests.play import python


def example(name, *arguments):
    return python(f"examples/{name}.py", *arguments)


def test_njit_loop_earns_nearly_the_best_revenue():
    earned, best = re.search(
        r"customer: (\S+) \(the best is (\S+)\)", example("njit_loop")
    ).groups()
    assert float(earned) > 0.97 * float(best)


def test_service_finds_the_best_arm_across_a_restart():
    output = example("service")
    assert output.startswith("12000 decisions")
    assert re.search(r"best arm: (\d+) \(the truth is \1\)", output)


def test_warm_start():
    assert "5 unseen items" in example("warm_start")


def test_warm_start_from_a_real_log(data):
    files = (data / "logged" / name for name in ("obd_item_features.csv", "obd_random_log.csv"))
    assert example("warm_start", *files).startswith("10000 rounds, 38 clicks, 0 unseen items")
