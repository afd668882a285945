"""Training RRDNet and EnlightenGAN. Neither compares a result with its own reference."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import keras
import numpy as np
import tensorflow as tf

from minekeras.io.files import reading
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import InternalLoss, Logs
from minekeras.steps.training import Training
from minekeras.tasks.enhance import losses
from minekeras.tasks.enhance.models.rivals import FAINTEST, GAMMA, patch_critic
from minekeras.tasks.enhance.pipeline import EnhancePipeline
from minekeras.tasks.enhance.retinex_training import RetinexStep
from minekeras.tasks.enhance.training import EnhanceStep

# RRDNet weighs the root of a sum by 5,000 against sums. Between a root mean and means, that is this at 384x384.
NOISE_WEIGHT = 5000 * 3**0.5 / 384
PATCHES, PATCH = 5, 32
_VGG_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24,))  # Its convolutions up to the first of stage five.
_BLUR = np.outer(*[cv2.getGaussianKernel(5, 3)] * 2).astype(np.float32)[..., None, None]


def decomposition_error(image: tf.Tensor, reflectance: tf.Tensor, light: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
    """RRDNet's loss, from the image alone. Its L1 norms are summed over the channels, and are means over the pixels.

    The parts must give the image, with the illumination near its brightest channel and smooth but for its edges. Noise
    is dear where there is light, and the reflectance is smooth where it is dark and the image is flat.
    """

    def norm(x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.reduce_sum(tf.abs(x), -1))

    def slopes(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        across, down = losses.gradients(x)
        return tf.square(across[:, :-1]), tf.square(down[:, :, :-1])

    total = norm(image - reflectance * light - noise) + norm(light - tf.reduce_max(image, -1, keepdims=True))
    total += norm(reflectance - tf.stop_gradient(tf.minimum(image / (light + FAINTEST), 1)))
    edges = slopes(losses.grey(image))
    flatness = 1 / (tf.stop_gradient(light[:, :-1, :-1]) * edges[0] * edges[1] + 1e-4)
    flatness = (flatness - tf.reduce_min(flatness)) / (tf.reduce_max(flatness) - tf.reduce_min(flatness) + 1e-4)
    for edge, of_light, of_reflectance in zip(edges, slopes(light), slopes(reflectance), strict=True):
        total += norm(of_light / (tf.nn.conv2d(edge, _BLUR, 1, "SAME") + 1e-4)) + norm(flatness * of_reflectance)
    return total + NOISE_WEIGHT * tf.sqrt(tf.reduce_mean(tf.square(tf.stop_gradient(light) * noise)) + 1e-12)


class RrdnetStep(RetinexStep):
    """Its authors fit a network to each image. Here one is fitted to all, and a set of one image gives theirs."""

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        reflectance, light, noise = self.part("decomposition", [image := batch[0] / 255], training)
        self.update_metrics(batch[1], 255 * (image - noise) * (light + FAINTEST) ** (GAMMA - 1))
        return decomposition_error(image, reflectance, light, noise)


def vgg_features(weights: Mapping[str, np.ndarray], images: tf.Tensor) -> tf.Tensor:
    """VGG-16's relu5_1 of images from -1 to 1, with each map standardised. `weights` have torchvision's names."""
    x = (images / 2 + 0.5 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    for stage, numbers in enumerate(_VGG_STAGES):
        x = tf.nn.max_pool2d(x, 2, 2, "SAME") if stage else x
        for name in (f"features.{number}" for number in numbers):
            kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0)
            x = tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME") + weights[f"{name}.bias"])
    mean, variance = tf.nn.moments(x, (1, 2), keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def random_vgg(width: int) -> dict[str, np.ndarray]:
    """Weights for `vgg_features` that have learned nothing, and are the same in every run."""
    rng, before, weights = np.random.default_rng(0), 3, {}
    for stage, number in ((stage, number) for stage, numbers in enumerate(_VGG_STAGES) for number in numbers):
        after = width * min(8, 2**stage)
        weights[f"features.{number}.weight"] = rng.normal(0, (2 / 9 / before) ** 0.5, (after, before, 3, 3)).astype(
            "f4"
        )
        weights[f"features.{number}.bias"], before = np.zeros(after, "f4"), after
    return weights


def relativistic(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Least squares, asking the `first` scores to lie 1 above the mean of the `second`, and those level with theirs."""
    ahead, behind = first - tf.reduce_mean(second), second - tf.reduce_mean(first)
    return (tf.reduce_mean(tf.square(ahead - 1)) + tf.reduce_mean(tf.square(behind))) / 2


class EnlightenGanStep(EnhanceStep):
    """One critic judges whole crops and one five patches of each, while the result must keep its input's features."""

    loss_names = ("critic_loss", "generator_loss")

    def setup(self) -> None:
        width, images = self.settings.switches.get("width", 32), [keras.Input((None, None, 3)) for _ in range(2)]
        critics = [patch_critic(2 * width, 5, "global"), patch_critic(2 * width, 4, "local")]
        self.critics = keras.Model(images, [critic(x) for critic, x in zip(critics, images, strict=True)])
        if place := self.options.get("vgg"):
            from safetensors.numpy import load_file

            path = Path(place) / "model.safetensors" if Path(place).is_dir() else Path(place)
            with reading(path, "the weights of VGG-16"):
                stored = load_file(path)
                self.vgg = {name: stored[name] for name in random_vgg(1)}
        else:
            self.vgg = random_vgg(width)

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="adversarial_loss")

    def make_optimizers(self) -> list[keras.Optimizer]:
        return [self.adam(network.trainable_weights, beta_1=0.5) for network in (self.model, self.critics)]

    @property
    def variables(self) -> list[keras.Variable]:
        return [*super().variables, *self.critics.weights]

    def _views(self, images: tf.Tensor) -> list[tf.Tensor]:
        """Crops from 0 to 255 as the two critics get them. The patches' places depend only on the step."""
        images, side = images / 127.5 - 1, min(PATCH, images.shape[1] // 2)
        seed = tf.stack([tf.cast(self.optimizers[0].iterations, tf.int32), 0])
        corners = tf.unstack(tf.random.stateless_uniform((PATCHES, 2), seed, 0, images.shape[1] - side + 1, tf.int32))
        patches = [tf.slice(images, (0, corner[0], corner[1], 0), (-1, side, side, 3)) for corner in corners]
        return [images, tf.concat(patches, 0)]

    def _scores(self, views: list[tf.Tensor]) -> list[tf.Tensor]:
        return [tf.cast(each, tf.float32) for each in self.critics(views)]

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        """The two critics' loss."""
        made = tf.stop_gradient(self.forward(batch, True))
        real, fake = (self._scores(self._views(each)) for each in (batch[1], made))
        local = (tf.reduce_mean(tf.square(real[1] - 1)) + tf.reduce_mean(tf.square(fake[1]))) / 2
        return relativistic(real[0], fake[0]) + local

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        self.update_metrics(batch[1], result := self.forward(batch, training))
        dark, made, lit = (self._views(each) for each in (batch[0], result, batch[1]))
        (whole, local), real = self._scores(made), self._scores(lit)[0]
        total = relativistic(whole, real) + tf.reduce_mean(tf.square(local - 1))
        for before, after in zip(dark, made, strict=True):
            total += tf.reduce_mean(tf.square(vgg_features(self.vgg, after) - vgg_features(self.vgg, before)))
        return total

    def train_step(self, batch: Batch) -> Logs:
        critic_loss = self.minimize(self.optimizers[1], self.critics, self.critic_loss, batch)
        return {"critic_loss": critic_loss, "generator_loss": super().train_step(batch)["loss"]}


RRDNET = Training(EnhancePipeline, RrdnetStep)
ENLIGHTENGAN = Training(EnhancePipeline, EnlightenGanStep)
