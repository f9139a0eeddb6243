import torch

from core.baselines.sparse_3d.network import VOXEL_SIZES_METERS, SparseUNet
from core.baselines.sparse_3d.voxels import voxelize_images
from tests.support.rgbd_batches import create_rgbd_batches


def test_sparse_unet_generates_target_voxels_within_bounded_count():
    torch.manual_seed(0)
    partial, target = create_rgbd_batches()
    target_keys = [voxelize_images(target, voxel_size)[0] for voxel_size in VOXEL_SIZES_METERS]

    finest_keys = SparseUNet(base_channels=2)(partial, target_keys)[0].keys

    assert torch.isin(target_keys[0], finest_keys).all()
    assert len(finest_keys) <= 2 * 8 * len(target_keys[1])
