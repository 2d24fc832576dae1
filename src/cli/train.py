"""`mindgcn train`: by hand, as a ModelArts job, or as one worker of several."""

import argparse
import signal
from contextlib import ExitStack
from pathlib import Path

from ..config import checked
from ..report import animator
from ..runs.folder import LOG, RESUME, claimed
from ..runtime import ranks
from ..runtime.modelarts import fetched, published
from ..system.progress import log
from .graph_flags import add_graph_flags, read_graph
from .job_flags import add_job_flags, is_job, run_url, with_data_at
from .repeating import repeating_command
from .run_log import logged_to
from .setting_flags import add_setting_flags, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)
    add_setting_flags(parser)
    add_job_flags(parser)


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """ModelArts adds arguments of its own. Anywhere else, an unknown one is a mistake."""
    arguments, ignored = parser.parse_known_args(words)
    if not is_job(arguments):
        arguments = parser.parse_args(words)
    arguments.ignored = ignored + [f"--checkpoint_url={arguments.checkpoint_url}"] * bool(arguments.checkpoint_url)
    return arguments


def run(arguments: argparse.Namespace) -> None:
    if ranks.has_peers():
        ranks.prepare_worker()
    if ranks.is_scheduler():
        from ..runtime.workers import join_team

        join_team("CPU")  # ends the process once the workers have finished
        return
    with ExitStack() as stack:
        folder = _open_job_output(arguments, stack) if arguments.train_url else None
        if arguments.ignored and ranks.rank() == 0:
            log.info("Ignoring %s", " ".join(arguments.ignored))
        if arguments.data_url:
            arguments = with_data_at(arguments, stack.enter_context(fetched(arguments.data_url)))
        try:
            _train(arguments, folder, stack)
        except KeyboardInterrupt:
            if folder and (folder / RESUME).exists():
                raise KeyboardInterrupt("To continue, start the job again with --resume True") from None
            raise


def _open_job_output(arguments: argparse.Namespace, stack: ExitStack) -> Path:
    """Before all else, since the log in --train_url is where a job's failure will be looked for."""
    # The platform stops a job with SIGTERM, which must not skip the last upload.
    stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
    rank, resume = ranks.rank(), checked({"resume": arguments.resume or False})["resume"]
    folder = stack.enter_context(published(run_url(arguments), resume, rank))
    if rank == 0:
        stack.enter_context(claimed(folder, resume))
    stack.enter_context(logged_to(folder / (f"{LOG}_rank_{rank}" if rank else LOG), only_failure=rank > 0))
    return folder


def _train(arguments: argparse.Namespace, folder: Path | None, stack: ExitStack) -> None:
    given = given_settings(arguments)
    # Alone, a missing file is told before MindSpore loads. Workers meet first, since that wait has a time limit.
    graph = None if ranks.size() > 1 else read_graph(arguments)
    if ranks.rank() == 0:
        stack.enter_context(animator(given))

    from ..pipeline import run_training
    from ..runtime.workers import join_team
    from ..training.teamwork import assist_training

    team = join_team(given.get("device_target", "auto"), given.get("device_id"))  # an absent device leaves no empty run
    if team.size == 1 and ranks.rank() > 0 and is_job(arguments):
        log.info("Rank %d cannot reach the job's other processes here, and leaves the work to rank 0.", ranks.rank())
        return
    graph = read_graph(arguments) if graph is None else graph
    if team.rank > 0:
        log.setLevel("WARNING")
        assist_training(graph, given, team)
        return
    if folder is None:
        folder = stack.enter_context(claimed(given.get("output_dir"), given.get("resume", False)))
        stack.enter_context(logged_to(folder / LOG))
    run_training(graph, given, folder, repeating_command(arguments), team)
