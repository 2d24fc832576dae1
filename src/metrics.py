"""Loss and accuracy, and the two steps built on them: scoring a batch, and learning from it.

A batch is (inputs, targets). `inputs` are the network's arguments. `targets`, (R, C), holds each node's weight under
its class and 0 elsewhere, so padding and nodes without a label are rows of zeros. Other targets bring their own tensor,
loss and statistics to the same two steps.
"""

from collections.abc import Callable

from .config import ConfigGCN
from .framework import Tensor, ms, multiplies_in_fp16, nn, ops
from .gcn import GCN
from .ops.classes import CompiledCrossEntropy, accuracy_callback

SAMPLE_STRIDE = 1 << 12  # between the seeds of dropout samples: more than one network's layers use up
LOSS_SCALE, LOSS_SCALE_WINDOW = 2**15, 100


class Loss(nn.Cell):
    """Weighted cross-entropy."""

    def __init__(self, use_kernels: bool = False) -> None:
        super().__init__()
        self.by_kernel = CompiledCrossEntropy() if use_kernels else None

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.by_kernel is not None:
            return self.by_kernel(logits, targets)[0].reshape(())
        return -ops.sum(ops.log_softmax(logits) * targets)

    def disagreement(self, samples: Tensor, temperature: float, squared: bool = True) -> Tensor:
        """The consistency loss: how far each sample's logits, (samples, R, C), are from the sharpened mean of all.

        It is the squared distance of the probabilities (Feng et al. 2020), or their cross-entropy on the nodes whose
        likeliest class is well above chance (Feng et al. 2022).
        """
        probabilities = ops.softmax(samples, -1)
        mean = ops.mean(probabilities, 0)
        target = ops.stop_gradient(ops.softmax(ops.log(mean + 1e-12) / temperature, -1))
        if squared:
            distance = probabilities - target
            return ops.sum(distance * distance) / (samples.shape[0] * samples.shape[1])
        is_sure = (ops.amax(ops.stop_gradient(mean), -1, True) > 2 / max(samples.shape[-1], 2.5)).astype(ms.float32)
        weights = ops.stop_gradient(target * is_sure / (samples.shape[0] * ops.maximum(ops.sum(is_sure), 1.0)))
        return -ops.sum(ops.log_softmax(samples, -1) * weights)


class Accuracy(nn.Cell):
    """The weighted share of right predictions."""

    def __init__(self, use_kernels: bool = False) -> None:
        super().__init__()
        self.top, self.by_kernel = ops.ArgMaxWithValue(1, keep_dims=True), accuracy_callback() if use_kernels else None

    def construct(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.by_kernel is not None:
            return self.by_kernel(logits, targets).reshape(())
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
        self.network, self.combine = network, combine
        self.loss, self.accuracy = Loss() if loss is None else loss, Accuracy() if accuracy is None else accuracy
        self.consistency, self.sharpening = config.consistency, config.sharpening
        self.ramp, self.squared = config.consistency_ramp, config.consistency_loss == "squared"
        self.samples = config.samples if config.consistency else 1
        self.samples_are_stacked, self.clip = config.propagates_first, config.gradient_clip
        self.optimizer = _optimizer(network, config)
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
            self.optimizer(self.clipped(gradients))
            return metrics
        finite = ms.amp.all_finite(gradients)
        if self.combine is not None:  # the first Ascend 910 reads its own overflow flag, and all must skip together
            finite = self.combine((1 - finite.astype(ms.float32).reshape(1),))[0].reshape(()) == 0
        if finite:
            self.optimizer(self.clipped(self.scaler.unscale(gradients)))
        self.scaler.adjust(finite)
        return metrics

    def objective(self, inputs: tuple, targets: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        samples = self.dropout_samples(inputs, seed)
        loss = self.loss(samples[0], targets)
        for sample in range(1, self.samples):
            loss = loss + self.loss(samples[sample], targets)
        if self.consistency:
            # At full weight from the start, the samples can agree on one class and stay there.
            ramp = ops.minimum(self.optimizer.global_step.reshape(()).astype(ms.float32) / self.ramp, 1.0)
            disagreement = self.loss.disagreement(ops.stack(samples), self.sharpening, self.squared)
            loss = loss / self.samples + self.consistency * ramp * disagreement
        metrics = _joined(loss, self.accuracy(ops.stop_gradient(samples[0]), targets))
        return loss if self.scaler is None else self.scaler.scale(loss), metrics

    def dropout_samples(self, inputs: tuple, seed: Tensor) -> list[Tensor]:
        outputs = self.network(*inputs, seed=seed)
        if self.samples_are_stacked:  # the batch holds each node once for each sample
            return list(ops.split(outputs, outputs.shape[0] // self.samples))
        return [outputs] + [self.network(*inputs, seed=seed + each * SAMPLE_STRIDE) for each in range(1, self.samples)]

    def clipped(self, gradients: tuple) -> tuple:
        if not self.clip:
            return gradients
        norm = ops.sqrt(ops.addn([ops.sum(gradient * gradient) for gradient in gradients]))
        factor = self.clip / ops.maximum(norm, self.clip)
        return tuple([gradient * factor for gradient in gradients])

    def state(self) -> list[ms.Parameter]:
        """Everything that an update changes."""
        found = [*self.network.get_parameters(), *self.optimizer.get_parameters()]
        if self.scaler is not None:
            found += [self.scaler.scale_value, self.scaler.counter]
        return list({id(parameter): parameter for parameter in found}.values())


def with_kernels(measure: nn.Cell) -> nn.Cell:
    """The same on the compiled backend, if that has it."""
    return type(measure)(use_kernels=True) if type(measure) in (Loss, Accuracy) else measure


def _joined(loss: Tensor, statistics: Tensor) -> Tensor:
    return ops.stack([loss, statistics]) if statistics.ndim == 0 else ops.concat([loss.reshape(1), statistics])


def _optimizer(network: GCN, config: ConfigGCN) -> nn.Optimizer:
    """Weight decay adds `weight_decay · W` to the gradient, as a term ½ · weight_decay · ‖W‖² in the loss would."""
    penalised = [network.layers[0]] if config.decay_layers == "first" else [network.layers, network.between]
    decayed = [parameter for cell in penalised for parameter in cell.trainable_params()]
    names = {parameter.name for parameter in decayed}
    others = [parameter for parameter in network.trainable_params() if parameter.name not in names]
    groups = (
        [{"params": decayed, "weight_decay": config.weight_decay}] if config.weight_decay else [{"params": decayed}]
    )
    groups += [{"params": others}] if others else []
    if config.optimizer == "sgd":
        return nn.Momentum(groups, config.learning_rate, config.momentum)
    return nn.Adam(groups, config.learning_rate)
