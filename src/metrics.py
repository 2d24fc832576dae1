"""Loss and accuracy, and the two steps built on them: scoring a batch, and learning from it.

A batch is (inputs, targets). `inputs` are the network's arguments. `targets`, (R, C), holds each node's share of the
result under the classes that it has; under the others it holds 0 or, for multi-label targets, minus that share. The
rows of padding, and of nodes with no label to learn from, are zero.
"""

from collections.abc import Callable

from .config import ConfigGCN
from .framework import Tensor, ms, nn, ops
from .gcn import GCN
from .ops.pool import FiguresFirst

SAMPLE_STRIDE = 1 << 12  # between the seeds of dropout samples: more than one network's layers use up
CONSISTENCY_RAMP = 50  # steps; at full weight from the start, the samples can agree on one class and stay there
LOSS_SCALE, LOSS_SCALE_WINDOW = 2**15, 100


class Loss(nn.Cell):
    """Weighted cross-entropy: over the classes or, for multi-label targets, of each class on its own."""

    def __init__(self, multi_label: bool = False) -> None:
        super().__init__()
        self.multi_label = multi_label

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.multi_label:
            margins = logits * ops.sign(targets)
            return ops.sum(ops.abs(targets) * (ops.relu(-margins) + ops.log1p(ops.exp(-ops.abs(margins)))))
        return -ops.sum(ops.log_softmax(logits) * targets)


class Accuracy(nn.Cell):
    """The weighted share of right predictions. A multi-label node needs every class right."""

    def __init__(self, multi_label: bool = False) -> None:
        super().__init__()
        self.multi_label, self.top = multi_label, ops.ArgMaxWithValue(1, keep_dims=True)

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.multi_label:
            mistakes = ops.sum(((logits > 0) != (targets > 0)).astype(ms.float32), 1)
            return ops.sum(ops.mean(ops.abs(targets), 1) * (mistakes == 0).astype(ms.float32))
        return ops.sum(ops.gather_elements(targets, 1, self.top(logits)[0]))


class LossAccuracyWrapper(nn.Cell):
    """A batch's loss and accuracy as one tensor, without dropout."""

    def __init__(self, network: GCN, multi_label: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.loss, self.accuracy = network, Loss(multi_label), Accuracy(multi_label)

    def construct(self, inputs: tuple, targets: Tensor) -> Tensor:
        logits = self.network(*inputs)
        return ops.stack([self.loss(logits, targets), self.accuracy(logits, targets)])


class TrainNetWrapper(nn.Cell):
    """One update from a batch. Returns the loss and accuracy of the same forward pass as one tensor.

    `combine` turns this worker's gradients into those of all workers.
    """

    def __init__(
        self,
        network: GCN,
        config: ConfigGCN,
        multi_label: bool = False,
        combine: Callable[[tuple], tuple] | None = None,
    ) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.combine, self.figures_first = network, combine, FiguresFirst()
        self.loss, self.accuracy = Loss(multi_label), Accuracy(multi_label)
        self.consistency, self.sharpening = config.consistency, config.sharpening
        self.samples = config.samples if config.consistency else 1
        self.optimizer = _optimizer(network, config)
        # Small gradients vanish in fp16, so the loss is scaled up as far as it goes without overflow.
        self.scaler = ms.amp.DynamicLossScaler(LOSS_SCALE, 2, LOSS_SCALE_WINDOW) if config.precision == "fp16" else None
        self.gradient = ms.grad(self.objective, None, self.optimizer.parameters, has_aux=True)

    def construct(self, inputs: tuple, targets: Tensor, seed: Tensor) -> Tensor:
        gradients, (figures,) = self.gradient(inputs, targets, seed)
        if self.combine is not None:
            gradients = self.combine(gradients)
        if self.scaler is None:
            self.optimizer(gradients)
            return figures
        finite = ms.amp.all_finite(gradients)
        if finite:
            self.optimizer(self.scaler.unscale(gradients))
        self.scaler.adjust(finite)
        return figures

    def objective(self, inputs: tuple, targets: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        samples = [self.network(*inputs, seed=seed)]
        loss = self.loss(samples[0], targets)
        for sample in range(1, self.samples):
            samples.append(self.network(*inputs, seed=seed + sample * SAMPLE_STRIDE))
            loss = loss + self.loss(samples[sample], targets)
        if self.consistency:
            ramp = ops.minimum(self.optimizer.global_step.reshape(()).astype(ms.float32) / CONSISTENCY_RAMP, 1.0)
            loss = loss / self.samples + self.consistency * ramp * self.disagreement(samples)
        figures = ops.stack([loss, self.accuracy(samples[0], targets)])
        loss = self.figures_first(loss, ops.stop_gradient(figures))
        return loss if self.scaler is None else self.scaler.scale(loss), figures

    def disagreement(self, samples: list[Tensor]) -> Tensor:
        """Mean squared distance of each sample's probabilities from their sharpened mean (Feng et al. 2020)."""
        probabilities = ops.softmax(ops.stack(samples), -1)  # (samples, R, C)
        target = ops.stop_gradient(ops.softmax(ops.log(ops.mean(probabilities, 0) + 1e-12) / self.sharpening, -1))
        distance = probabilities - target
        return ops.sum(distance * distance) / (self.samples * target.shape[0])

    def state(self) -> list[ms.Parameter]:
        """Everything that an update changes."""
        found = [*self.network.get_parameters(), *self.optimizer.get_parameters()]
        if self.scaler is not None:
            found += [self.scaler.scale_value, self.scaler.counter]
        return list({id(parameter): parameter for parameter in found}.values())


def _optimizer(network: GCN, config: ConfigGCN) -> nn.Optimizer:
    """Weight decay adds `weight_decay · W` to the gradient, as a term ½ · weight_decay · ‖W‖² in the loss would."""
    penalised = network.layers[0] if config.decay_layers == "first" else network
    decayed = [parameter for parameter in penalised.trainable_params() if parameter is not network.log_self_loop]
    names = {parameter.name for parameter in decayed}
    others = [parameter for parameter in network.trainable_params() if parameter.name not in names]
    groups = (
        [{"params": decayed, "weight_decay": config.weight_decay}] if config.weight_decay else [{"params": decayed}]
    )
    groups += [{"params": others}] if others else []
    if config.optimizer == "sgd":
        return nn.Momentum(groups, config.learning_rate, config.momentum)
    return nn.Adam(groups, config.learning_rate)
