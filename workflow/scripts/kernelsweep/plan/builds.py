"""The build jobs: one for each build, or on a cluster a few batches, as each job waits in the queue."""

import math
from collections import defaultdict
from collections.abc import Iterable

from kernelsweep.cluster.sites import Need, Site
from kernelsweep.files import digest
from kernelsweep.layout import BUILDS
from kernelsweep.model.build import PlannedBuild
from kernelsweep.model.requests import BuildRequest, MeasureRequest, Request
from kernelsweep.plan.numbering import Numbering
from kernelsweep.plan.probes import Environment
from kernelsweep.plan.reuse import Reuse
from kernelsweep.wording import count

MOST_BATCHES = 4  # per site
BUILDS_PER_BATCH = 25
OWN_BUILD_S, USERS_BUILD_S, BUILD_MEMORY_BYTES = 90, 1800, 2**31


def _name(build: PlannedBuild) -> str:
    named = (build.options.get(key) for key in ("process", "variant", "workload", "script"))
    unnamed = ".".join(build.builder.split(".")[-2:])
    if "script" in build.options:
        unnamed = "a copy of the sources"
    elif "role" in build.options:
        unnamed = {"tool": "the profiler of regions", "hook": "what places ranks"}[
            str(build.options["role"])
        ]
    what = str(next(filter(None, named), unnamed))
    what = what.partition("\n")[0][:80]
    return f"{what} for {build.target.backend}" if build.target else what


def _request(builds: dict[str, PlannedBuild], site: Site, environment: Environment) -> BuildRequest:
    first, *others = builds.values()
    seconds = sum(OWN_BUILD_S if build.target else USERS_BUILD_S for build in builds.values())
    return BuildRequest(
        title=f"Building {_name(first)}" + f" and {count(len(others), 'other')}" * bool(others),
        environment=environment,
        setup=site.setup,
        resources=site.resources(Need(seconds, BUILD_MEMORY_BYTES)),
        builds=builds,
    )


def _who_builds_first(pair: tuple[MeasureRequest, Site]) -> tuple[bool, bool]:
    return pair[0].answer is not None, bool(pair[0].goal.find)


class BuildJobs:
    """Builds are made only for groups that will be measured. Those that exist are in the DAG too."""

    def __init__(
        self, reuse: Reuse, measuring: Iterable[tuple[MeasureRequest, Site]], again: bool
    ) -> None:
        self.requests: dict[str, Request] = {}
        self.pending: list[str] = []
        self.folder_of: dict[str, str] = {}  # by the build's key
        self.job_of: dict[str, str] = {}
        numbering, seen = Numbering(reuse.results), set[str]()
        missing = defaultdict[tuple[Site, Environment], dict[str, PlannedBuild]](dict)
        for request, site in sorted(measuring, key=_who_builds_first):
            for key in [key for key in request.builds if key not in seen]:
                seen.add(key)
                folder, is_needed = numbering.last(f"{BUILDS}/{key}"), request.answer is None
                if is_needed and (again or not (folder and reuse.is_current(folder))):
                    self.folder_of[key] = numbering.following(f"{BUILDS}/{key}")
                    if not request.goal.find:  # a search builds a cell when it comes to it
                        missing[site, request.environment][key] = request.builds[key]
                elif folder:
                    self.folder_of[key] = folder
                    if not request.goal.find:
                        self._add(folder, {key: request.builds[key]}, site, request.environment)
        for (site, environment), builds in missing.items():
            few = min(MOST_BATCHES, math.ceil(len(builds) / BUILDS_PER_BATCH))
            batches = few if site.platform else len(builds)
            for keys in (list(builds)[first::batches] for first in range(batches)):
                batch = numbering.following(f"{BUILDS}/batch-{digest(keys)}")
                self.pending.append(self.folder_of[keys[0]] if len(keys) == 1 else batch)
                self._add(self.pending[-1], {key: builds[key] for key in keys}, site, environment)

    def _add(
        self, job: str, builds: dict[str, PlannedBuild], site: Site, environment: Environment
    ) -> None:
        by_folder = {self.folder_of[key]: build for key, build in builds.items()}
        self.requests[job] = _request(by_folder, site, environment)
        self.job_of |= dict.fromkeys(builds, job)
