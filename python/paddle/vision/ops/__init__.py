"""Operators for detection and segmentation, composed of tensor ops."""

from paddle.vision.models._blocks import ConvNormActivation as ConvNormActivation
from paddle.vision.ops.boxes import box_coder, distribute_fpn_proposals, prior_box
from paddle.vision.ops.deformable import DeformConv2D, deform_conv2d
from paddle.vision.ops.files import decode_jpeg, read_file
from paddle.vision.ops.roi import PSRoIPool, RoIAlign, RoIPool, psroi_pool, roi_align, roi_pool
from paddle.vision.ops.suppression import generate_proposals, matrix_nms, nms
from paddle.vision.ops.yolo import yolo_box, yolo_loss

__all__ = [
    "DeformConv2D",
    "PSRoIPool",
    "RoIAlign",
    "RoIPool",
    "box_coder",
    "decode_jpeg",
    "deform_conv2d",
    "distribute_fpn_proposals",
    "generate_proposals",
    "matrix_nms",
    "nms",
    "prior_box",
    "psroi_pool",
    "read_file",
    "roi_align",
    "roi_pool",
    "yolo_box",
    "yolo_loss",
]
