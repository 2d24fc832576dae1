"""`mindgcn doctor`: check the device, and print a block for a bug report."""

import argparse

from ..config import ConfigGCN
from ..errors import MindGCNError
from .setting_flags import add_setting_flags, given_settings

ROW = "{:<10}{:<11}{:>12}{:>16}{:>10}{:>10}  {}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser, ["device_target", "device_id", "precision", "aggregation"])


def run(arguments: argparse.Namespace) -> None:
    config = ConfigGCN(**given_settings(arguments))

    from ..analysis.doctor import describe_machine, dropout_problem, trials

    facts = describe_machine(config)
    print("```", *(f"{name + ':':<10} {fact}" for name, fact in facts.items()), sep="\n", flush=True)
    problems = [dropout_problem()]
    print(f"{'Dropout:':<11}{_verdict(problems[0])}\n")
    print(ROW.format("Backend", "Precision", "Logit error", "Gradient error", "Accuracy", "Epoch ms", "").rstrip())
    for trial in trials(config):
        errors = f"{trial.logit_error:.1e}", f"{trial.gradient_error:.1e}"
        numbers = *errors, f"{trial.val_accuracy:.3f}", f"{trial.epoch_ms:.1f}"
        print(ROW.format(trial.aggregation, trial.precision, *numbers, _verdict(trial.problem)), flush=True)
        problems.append(trial.problem)
    print("```")
    if any(problems):
        raise MindGCNError(
            f"{sum(map(bool, problems))} of {len(problems)} checks failed. Paste the block above into a bug report. "
            "Meanwhile, train with an --aggregation and --precision that passed."
        )


def _verdict(problem: str) -> str:
    return f"FAILED: {problem}" if problem else "ok"
