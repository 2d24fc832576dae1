"""`mindgcn distribute`: `train` on several workers."""

import argparse

from ..errors import MindGCNError
from ..runtime.msrun import LOOPBACK, Cluster, run_workers
from ..runtime.ranks import check_system
from . import train
from .job_flags import is_job
from .setting_flags import given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_cluster_flags(parser)
    train.add_arguments(parser)


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    arguments = train.parse(parser, words)
    cluster_flags = argparse.ArgumentParser(allow_abbrev=False)
    _add_cluster_flags(cluster_flags)
    arguments.train_words = cluster_flags.parse_known_args(words)[1]
    return arguments


def run(arguments: argparse.Namespace) -> None:
    check_system()
    cluster = _cluster(arguments)
    if not is_job(arguments):
        given_settings(arguments)  # a wrong setting is told before any worker starts
    run_workers(cluster, ["train", *arguments.train_words])


def _add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the workers (msrun's flags)").add_argument
    add("--worker_num", type=int, required=True, metavar="N", help="workers on all hosts together")
    add("--local_worker_num", type=int, metavar="N", help="workers on each host (all of them)")
    add("--node_rank", type=int, metavar="N", help="this host's number, from 0")
    add("--master_addr", default=LOOPBACK, metavar="ADDRESS", help="host 0 (%(default)s)")
    add("--master_port", type=int, metavar="N", help="its port (on one host, any that is free)")
    add("--cluster_time_out", type=int, default=600, metavar="SECONDS", help="the wait for all to join (%(default)s)")


def _cluster(arguments: argparse.Namespace) -> Cluster:
    total, rank, port = arguments.worker_num, arguments.node_rank, arguments.master_port
    local = total if arguments.local_worker_num is None else arguments.local_worker_num
    if total < 2:
        raise MindGCNError(f"--worker_num is {total}. Give 2 or more, or use `mindgcn train`.")
    if local < 1 or total % local:
        raise MindGCNError(f"{total} workers do not divide into hosts of {local}. Change --local_worker_num.")
    if local < total and None in (rank, port):
        raise MindGCNError("Several hosts have to find each other. Give --master_addr, --master_port and --node_rank.")
    if not 0 <= (rank or 0) < total // local:
        raise MindGCNError(f"--node_rank is {rank}. Give a number from 0 to {total // local - 1}.")
    if port is not None and not 1024 <= port <= 65535:
        raise MindGCNError(f"--master_port is {port}. Give a number from 1024 to 65535.")
    return Cluster(total, local, rank or 0, arguments.master_addr, port, arguments.cluster_time_out)
