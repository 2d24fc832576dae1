"""Loss and accuracy, and the two steps built on them: scoring a batch, and learning from it.

A batch is (inputs, targets). `inputs` are the network's arguments. `targets`, (R, C), holds each node's weight under
its class and 0 elsewhere, so padding and nodes without a label are rows of zeros. Other tasks bring their own targets,
loss and statistics to the same two steps.
"""

from collections.abc import Callable

from .config import ConfigGCN
from .framework import Tensor, ms, multiplies_in_fp16, nn, ops
from .gcn import GCN
from .ops.pool import MetricsFirst

SAMPLE_STRIDE = 1 << 12  # between the seeds of dropout samples: more than one network's layers use up
CONSISTENCY_RAMP = 50  # steps; at full weight from the start, the samples can agree on one class and stay there
LOSS_SCALE, LOSS_SCALE_WINDOW = 2**15, 100


class Loss(nn.Cell):
    """Weighted cross-entropy."""

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -ops.sum(ops.log_softmax(logits) * targets)

    def disagreement(self, samples: Tensor, temperature: float) -> Tensor:
        """The consistency loss of Feng et al. (2020), for logits of shape (samples, R, C).

        It is the mean squared distance of each sample's probabilities from the sharpened mean of all.
        """
        probabilities = ops.softmax(samples, -1)
        target = ops.stop_gradient(ops.softmax(ops.log(ops.mean(probabilities, 0) + 1e-12) / temperature, -1))
        distance = probabilities - target
        return ops.sum(distance * distance) / (samples.shape[0] * samples.shape[1])


class Accuracy(nn.Cell):
    """The weighted share of right predictions."""

    def __init__(self) -> None:
        super().__init__()
        self.top = ops.ArgMaxWithValue(1, keep_dims=True)

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        return ops.sum(ops.gather_elements(targets, 1, self.top(logits)[0]))


class LossAccuracyWrapper(nn.Cell):
    """A batch's loss and accuracy as one tensor, without dropout."""

    def __init__(self, network: GCN, loss: nn.Cell | None = None, accuracy: nn.Cell | None = None) -> None:
        super().__init__(auto_prefix=False)
        self.network = network
        self.loss, self.accuracy = Loss() if loss is None else loss, Accuracy() if accuracy is None else accuracy

    def construct(self, inputs: tuple, targets: Tensor) -> Tensor:
        logits = self.network(*inputs)
        return _joined(self.loss(logits, targets), self.accuracy(logits, targets))


class TrainNetWrapper(nn.Cell):
    """One update from a batch. Returns the loss and accuracy of the same forward pass as one tensor.

    `combine` turns this worker's gradients into those of all workers.
    """

    def __init__(
        self,
        network: GCN,
        config: ConfigGCN,
        loss: nn.Cell | None = None,
        accuracy: nn.Cell | None = None,
        combine: Callable[[tuple], tuple] | None = None,
    ) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.combine, self.metrics_first = network, combine, MetricsFirst()
        self.loss, self.accuracy = Loss() if loss is None else loss, Accuracy() if accuracy is None else accuracy
        self.consistency, self.sharpening = config.consistency, config.sharpening
        self.samples = config.samples if config.consistency else 1
        self.optimizer = _optimizer(network, self.loss, config)
        # Small gradients vanish in fp16, so the loss is scaled up as far as it goes without overflow.
        self.scaler = (
            ms.amp.DynamicLossScaler(LOSS_SCALE, 2, LOSS_SCALE_WINDOW) if multiplies_in_fp16(config.precision) else None
        )
        self.gradient = ms.grad(self.objective, None, self.optimizer.parameters, has_aux=True)

    def construct(self, inputs: tuple, targets: Tensor, seed: Tensor) -> Tensor:
        gradients, (metrics,) = self.gradient(inputs, targets, seed)
        if self.combine is not None:
            gradients = self.combine(gradients)
        if self.scaler is None:
            self.optimizer(gradients)
            return metrics
        finite = ms.amp.all_finite(gradients)
        if self.combine is not None:  # the first Ascend 910 reads its own overflow flag, and all must skip together
            finite = self.combine((1 - finite.astype(ms.float32).reshape(1),))[0].reshape(()) == 0
        if finite:
            self.optimizer(self.scaler.unscale(gradients))
        self.scaler.adjust(finite)
        return metrics

    def objective(self, inputs: tuple, targets: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        samples = [self.network(*inputs, seed=seed)]
        loss = self.loss(samples[0], targets)
        for sample in range(1, self.samples):
            samples.append(self.network(*inputs, seed=seed + sample * SAMPLE_STRIDE))
            loss = loss + self.loss(samples[sample], targets)
        if self.consistency:
            ramp = ops.minimum(self.optimizer.global_step.reshape(()).astype(ms.float32) / CONSISTENCY_RAMP, 1.0)
            disagreement = self.loss.disagreement(ops.stack(samples), self.sharpening)
            loss = loss / self.samples + self.consistency * ramp * disagreement
        metrics = _joined(loss, self.accuracy(ops.stop_gradient(samples[0]), targets))
        loss = self.metrics_first(loss, ops.stop_gradient(metrics))
        return loss if self.scaler is None else self.scaler.scale(loss), metrics

    def state(self) -> list[ms.Parameter]:
        """Everything that an update changes."""
        found = [*self.network.get_parameters(), *self.loss.get_parameters(), *self.optimizer.get_parameters()]
        if self.scaler is not None:
            found += [self.scaler.scale_value, self.scaler.counter]
        return list({id(parameter): parameter for parameter in found}.values())


def _joined(loss: Tensor, statistics: Tensor) -> Tensor:
    return ops.stack([loss, statistics]) if statistics.ndim == 0 else ops.concat([loss.reshape(1), statistics])


def _optimizer(network: GCN, loss: nn.Cell, config: ConfigGCN) -> nn.Optimizer:
    """Weight decay adds `weight_decay · W` to the gradient, as a term ½ · weight_decay · ‖W‖² in the loss would."""
    penalised = network.layers[0] if config.decay_layers == "first" else network
    decayed = [parameter for parameter in penalised.trainable_params() if parameter is not network.log_self_loop]
    names = {parameter.name for parameter in decayed}
    others = [parameter for parameter in network.trainable_params() if parameter.name not in names]
    others += loss.trainable_params()
    groups = (
        [{"params": decayed, "weight_decay": config.weight_decay}] if config.weight_decay else [{"params": decayed}]
    )
    groups += [{"params": others}] if others else []
    if config.optimizer == "sgd":
        return nn.Momentum(groups, config.learning_rate, config.momentum)
    return nn.Adam(groups, config.learning_rate)
