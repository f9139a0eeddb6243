"""The localization baseline: SIFT, Lowe's ratio test, and PnP in RANSAC."""

import cv2
import numpy as np

from core.features.preprocessing import resample_measured_depth
from core.geometry.camera import Camera
from core.geometry.transforms import compose_pose
from core.localization.query_image import QueryImage
from core.structures.scene import Scene

MAX_DISTANCE_RATIO = 0.8
MIN_INLIER_COUNT = 12
TOLERANCE_PIXELS = 5.0
RETRIEVED_FRAME_COUNT = 4


class SiftLocalizer:
    """Matches a query with the frames that get the most votes from a FLANN index."""

    def __init__(self, scene: Scene) -> None:
        self._sift, self._matcher, self._index = cv2.SIFT.create(), cv2.BFMatcher(), cv2.FlannBasedMatcher()
        self._references = []
        for frame in filter(None, map(scene.read_frame, scene.frame_ids)):
            pixels, descriptors = self._detect_features(frame.color)
            if len(pixels) > 1:
                depth = resample_measured_depth(frame, frame.color_camera.intrinsics)
                x, y = np.rint(pixels).astype(int).T
                self._references.append(
                    (descriptors, frame.color_camera.unproject(depth)[y, x], depth[y, x] > 0)
                )
        self._index.add([descriptors for descriptors, _, _ in self._references])
        self._index.train()

    def localize_image(self, query: QueryImage) -> Camera | None:
        pixels, descriptors = self._detect_features(query.color)
        if len(pixels) < MIN_INLIER_COUNT:
            return None
        references = self._references
        if len(references) > RETRIEVED_FRAME_COUNT:
            votes = np.bincount([match.imgIdx for match in self._index.match(descriptors)])
            references = [references[index] for index in np.argsort(-votes)[:RETRIEVED_FRAME_COUNT]]
        matches = [
            (points[nearest.trainIdx], pixels[nearest.queryIdx])
            for reference_descriptors, points, has_depth in references
            for nearest, second_nearest in self._matcher.knnMatch(descriptors, reference_descriptors, k=2)
            if nearest.distance < MAX_DISTANCE_RATIO * second_nearest.distance and has_depth[nearest.trainIdx]
        ]
        if len(matches) < MIN_INLIER_COUNT:
            return None
        return _solve_pnp(*map(np.array, zip(*matches, strict=True)), query)

    def _detect_features(self, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keypoints, descriptors = self._sift.detectAndCompute(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), None)
        return np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2), descriptors


def _solve_pnp(points: np.ndarray, pixels: np.ndarray, query: QueryImage) -> Camera | None:
    matrix = query.intrinsics.matrix
    has_solution, rotation_vector, translation, inliers = cv2.solvePnPRansac(
        points,
        pixels,
        matrix,
        None,
        iterationsCount=2000,
        reprojectionError=TOLERANCE_PIXELS,
        flags=cv2.SOLVEPNP_AP3P,
    )
    if not has_solution or len(inliers) < MIN_INLIER_COUNT:
        return None
    rotation_vector, translation = cv2.solvePnPRefineLM(
        points[inliers[:, 0]], pixels[inliers[:, 0]], matrix, None, rotation_vector, translation
    )
    camera_from_world = compose_pose(cv2.Rodrigues(rotation_vector)[0], translation[:, 0])
    return Camera(query.intrinsics, np.linalg.inv(camera_from_world))
