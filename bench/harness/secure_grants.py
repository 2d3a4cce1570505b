"""What `privacy` costs in grants a second, under heddle and under YARN, both with Kerberos.

`make bench-kerberos` runs it, with the tests' modules in PYTHONPATH.
"""

import argparse
import os
import signal
import statistics
from contextlib import closing
from pathlib import Path
from typing import Any

import stock_yarn
from against_yarn import ANY_NUMBER_OF_MASTERS, Manager, Window, report_grants, windows_of
from daemons import Heddle, Setup
from hadoop import add_settings
from kdc import ANN, MANAGER, NODE_MANAGER, Kdc
from processes import CORES, leave_the_network, scratch
from secure_site import USERS, add_kerberos_settings, kerberos_table

SIDES = ("heddle", "Capacity")
LEVELS = ("authentication", "privacy")


def start_manager(setup: Setup, side: str, conf: Path, kdc: Any, level: str) -> Manager:
    add_kerberos_settings(conf, level)
    if side != "heddle":
        login = {"principal": MANAGER, "keytab": kdc.manager_keytab}
        settings = stock_yarn.prefixed("yarn.resourcemanager.", login)
        return stock_yarn.ResourceManager(setup, conf, side, stock_yarn.FAST_JVM, settings)
    kerberos = kerberos_table(kdc, protection=level, node_manager_principal=NODE_MANAGER)
    heddle = Heddle(setup, conf, "manager", f"[yarn]\n{USERS}{kerberos}{ANY_NUMBER_OF_MASTERS}")
    heddle.run("yarn-conf", conf / "written")
    (conf / "written/yarn-site.xml").replace(conf / "yarn-site.xml")
    return heddle


def measure(setup: Setup, side: str, kdc: Any, level: str) -> list[Window]:
    with scratch() as conf, closing(start_manager(setup, side, conf, kdc, level)) as manager:
        login = {"principal": NODE_MANAGER, "keytab": kdc.keytab(NODE_MANAGER)}
        add_settings(conf / "yarn-site.xml", stock_yarn.prefixed("yarn.nodemanager.", login))
        return windows_of(setup, manager, conf)


def compare(setup: Setup) -> None:
    with scratch() as folder, closing(Kdc(folder / "kdc")) as kdc:
        os.environ.update(kdc.env_of(ANN))
        taken = {at: {side: measure(setup, side, kdc, at) for side in SIDES} for at in LEVELS}
    for level, windows in taken.items():
        print(f"\nWith hadoop.rpc.protection = {level}")
        report_grants(windows)
    print("\nWhat privacy leaves of the grants in a second of the manager's CPU")
    for side in SIDES:
        plain, private = (statistics.median(w.by_cpu for w in taken[at][side]) for at in LEVELS)
        print(f"  {side:<36}{private / plain:>10.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    leave_the_network()
    print(f"{CORES} cores, which the clients share with the servers", flush=True)
    compare(Setup(given.build.resolve(), given.repeats, soak_minutes=0))


if __name__ == "__main__":
    main()
