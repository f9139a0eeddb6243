"""One step of the paper's latent optimization, transcribed from its equations: the oracle for `paper`."""

import torch
import torch.nn.functional as F

from core.geometry.projection import NEAR_PLANE_METERS
from core.image.filters import blur_image, resize_image
from core.models.denoiser_io import RGBD_OUTPUT_COUNT, decode_outputs
from core.rendering.point_splatting import MIN_OCCLUDER_WEIGHT, SURFACE_THICKNESS
from core.synthesis.partial_rendering import PartialViewBatch


class ReferenceObjective:
    def __init__(self, denoiser, batch: PartialViewBatch, extract_style_features):
        self.denoiser, self.inputs = denoiser, batch.denoiser_input
        self.extract_style_features = extract_style_features
        height, width = size = tuple(2 * length for length in self.inputs.packed.shape[2:])
        self.cameras = [
            compositor.camera.with_intrinsics(compositor.camera.intrinsics.resize(width, height))
            for compositor in batch.compositors
        ]
        self.gains = torch.stack([compositor.gain for compositor in batch.compositors])[..., None, None]
        partial_views = [compositor.resize_partial_view(size) for compositor in batch.compositors]
        self.rendered, self.valid_mask = map(torch.cat, zip(*partial_views, strict=True))
        self.initial_outputs = denoiser.decode(denoiser.encode(self.inputs.compute_features()))
        self.initial_views = self.decode_views(self.initial_outputs)
        self.reference_clouds = [(cloud.camera, cloud.points) for cloud in batch.reference_data]
        reference_colors = torch.stack([cloud.color for cloud in batch.reference_data])
        self.reference_gram_matrices = self.compute_gram_matrices(reference_colors)

    def compute_loss_and_gradients(self, residuals):
        pyramid = self.denoiser.encode(self.inputs.compute_features())
        pyramid = [features + residual for features, residual in zip(pyramid, residuals, strict=True)]
        outputs = self.denoiser.decode(pyramid)[:, :RGBD_OUTPUT_COUNT]  # equation 2
        views = self.decode_views(torch.cat([outputs, self.initial_outputs[:, RGBD_OUTPUT_COUNT:]], 1))
        loss = sum(self.compute_reprojection_loss(index, views) for index in range(len(views)))  # equation 3
        color = views[:, :3]
        loss += (self.compute_gram_matrices(color) - self.reference_gram_matrices).abs().sum()  # equation 4
        loss += (color.diff(dim=2).abs().sum() + color.diff(dim=3).abs().sum()) / color[:, 0].numel()
        valid_mask = self.valid_mask[:, :1].minimum(self.valid_mask[:, 1:])
        loss += (compute_huber_loss(views - self.convert_to_rgbxyz(self.rendered)) * valid_mask).sum()
        loss += compute_huber_loss(views - self.initial_views).sum()  # with the line above, equation 6
        return loss.detach(), torch.autograd.grad(loss, residuals)

    def decode_views(self, outputs):
        prediction = decode_outputs(outputs, self.inputs)
        return self.convert_to_rgbxyz(prediction.composite_over(self.rendered, self.valid_mask))

    def convert_to_rgbxyz(self, rgbd):
        rays = torch.stack([rgbd.new_tensor(camera.intrinsics.compute_rays()) for camera in self.cameras])
        return torch.cat([rgbd[:, :3] * self.gains, rays.permute(0, 3, 1, 2) * rgbd[:, 3:].exp()], 1)

    def compute_gram_matrices(self, color):
        layers = [layer.flatten(2) for layer in self.extract_style_features(color)]
        return torch.cat([(layer @ layer.mT).mean(0).flatten() / layer.shape[2] for layer in layers])

    def compute_reprojection_loss(self, index, views):
        camera = self.cameras[index]
        view_clouds = [(source, view.flatten(1)) for source, view in zip(self.cameras, views, strict=True)]
        del view_clouds[index]
        transformed_clouds = []
        for source, cloud in self.reference_clouds + view_clouds:
            pose = cloud.new_tensor(camera.camera_from_world @ source.world_from_camera)
            transformed_clouds.append(torch.cat([cloud[:3], pose[:3, :3] @ cloud[3:] + pose[:3, 3:]]))
        contextual_render, coverage = splat_points(torch.cat(transformed_clouds, 1), camera.intrinsics)
        loss, difference = 0, (views[index] - contextual_render) * coverage
        for _ in range(6):
            loss = loss + (compute_huber_loss(difference / coverage.clamp(min=1e-6)) * coverage).sum()
            size = [(length + 1) // 2 for length in coverage.shape[1:]]
            difference, coverage = (resize_image(blur_image(image), size) for image in (difference, coverage))
        return loss


def splat_points(cloud, intrinsics):
    """Splat each RGBXYZ point to four pixels. Each pixel averages the points on its nearest surface."""
    width, height = intrinsics.width, intrinsics.height
    cloud = cloud[:, cloud[5] > NEAR_PLANE_METERS]
    x = intrinsics.fx * cloud[3] / cloud[5] + intrinsics.cx
    y = intrinsics.fy * cloud[4] / cloud[5] + intrinsics.cy
    left, top = x.detach().floor(), y.detach().floor()
    splats = []
    for column, x_weight in ((left, 1 + left - x), (left + 1, x - left)):
        for row, y_weight in ((top, 1 + top - y), (top + 1, y - top)):
            inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
            splats.append(
                ((row * width + column)[inside].long(), (x_weight * y_weight)[inside], cloud[:, inside])
            )
    pixel_indices, bilinear_weights, values = (torch.cat(parts, -1) for parts in zip(*splats, strict=True))
    is_occluder = bilinear_weights > MIN_OCCLUDER_WEIGHT
    far_plane = cloud.new_full((height * width,), 1e6)
    z_buffer = far_plane.scatter_reduce(0, pixel_indices[is_occluder], values[5, is_occluder], "amin")
    deviations = (values[5] / z_buffer[pixel_indices] - 1) / SURFACE_THICKNESS
    weights = bilinear_weights * torch.exp(-(deviations**2).clamp(max=30))
    sums = cloud.new_zeros(7, height * width).index_add(
        1, pixel_indices, F.pad(values, (0, 0, 0, 1), value=1) * weights
    )
    coverage = (z_buffer < far_plane).to(cloud).view(1, height, width)
    return (sums[:6] / sums[6].clamp(min=1e-12)).view(6, height, width) * coverage, coverage


def compute_huber_loss(difference):
    return (1 + difference**2).sqrt() - 1
