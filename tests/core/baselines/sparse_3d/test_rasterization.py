import torch

from core.baselines.sparse_3d.rasterization import rasterize_voxels
from core.baselines.sparse_3d.voxels import compute_centers, pack_keys, voxelize_images
from tests.support.rgbd_batches import create_rgbd_batches


def test_rasterize_voxels_reproduces_voxelized_images():
    _, images = create_rgbd_batches()
    keys, features = voxelize_images(images, 0.03)
    rgbd = torch.cat([features[:, :3], compute_centers(keys, 0.03)[:, 2:]], dim=1)

    rendered = rasterize_voxels(keys, rgbd, 0.03, images.pinholes, (96, 128))

    assert (rendered[:, 3:] > 0).float().mean() > 0.99
    assert (rendered[:, 3:] - images.depth).abs().median() < 0.03
    assert (rendered[:, :3] - images.color).abs().mean() < 0.02


def test_rasterize_voxels_shows_nearest_voxel():
    keys = pack_keys(torch.zeros(3, dtype=torch.long), torch.tensor([[0, 0, 3], [0, 0, 1], [0, 0, 2]]))
    rgbd = torch.tensor([3.5, 1.5, 2.5])[:, None].expand(3, 4)

    rendered = rasterize_voxels(keys, rgbd, 1.0, torch.tensor([[10.0, 10, 0, 0]]), (9, 9))

    assert rendered[0, 3, 1].tolist() == [1.5] * 8 + [0]
