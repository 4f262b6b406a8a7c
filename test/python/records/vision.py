"""Detection operators. The references visit one box, bin or tap at a time."""

import itertools
import math

import numpy as np

from records import Data, Op, bad, call, constant, data, distinct, exactly, float64_apart, indices

V = "vision.ops."
WIDE = ("float64", "float32")


def boxes(*shape, low=-2.0, high=7.0, side=6.0):
    def draw(rng, shape):
        start = rng.uniform(low, high, (*shape[:-1], 2))
        return np.concatenate([start, start + rng.uniform(0.25, side, start.shape)], -1)

    return Data((*shape, 4), draw, differentiable=False)


def counts(*values):
    return np.array(values, np.int32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def bilinear(planes, y, x):
    rows, columns = (
        np.maximum(1 - abs(np.arange(n) - at), 0)
        for n, at in zip(planes.shape[1:], (y, x), strict=True)
    )
    return planes @ columns @ rows


def over_bins(pool, channels=lambda count, bins: count):
    def reference(x, boxes, boxes_num, output_size, spatial_scale=1.0, *args):
        bins = np.broadcast_to(output_size, 2)
        out = np.zeros((len(boxes), channels(x.shape[1], bins), *bins))
        for (i, image), at in itertools.product(
            enumerate(np.repeat(x, boxes_num, 0)), np.ndindex(*bins)
        ):
            ends = boxes[i].reshape(2, 2)[:, ::-1]
            out[(i, slice(None), *at)] = pool(image, ends, np.array(at), bins, spatial_scale, *args)
        return out

    return reference


def align(image, ends, at, bins, scale, ratio=-1, aligned=True):
    start, end = ends * scale - 0.5 * aligned
    step = (end - start if aligned else np.maximum(end - start, 1)) / bins
    grid = np.full(2, ratio) if ratio > 0 else np.ceil(step).astype(int)
    size, total = np.array(image.shape[1:]), 0
    for sample in np.ndindex(*grid):
        point = start + (at + (np.array(sample) + 0.5) / grid) * step
        if np.all((point >= -1) & (point <= size)):
            total = total + bilinear(image, *np.clip(point, 0, size - 1)) / grid.prod()
    return total


def window(image, start, extent, at, bins):
    low = np.maximum(np.floor(start + at * extent / bins), 0).astype(int)
    high = np.maximum(np.ceil(start + (at + 1) * extent / bins), 0).astype(int)
    return image[:, low[0] : high[0], low[1] : high[1]]


def rounded(x):
    return np.trunc(x + np.copysign(0.5, x))


def peak(image, ends, at, bins, scale):
    start, end = rounded(ends * scale)
    pixels = window(image, start, np.maximum(end - start + 1, 1), at, bins)
    return pixels.max((1, 2)) if pixels.size else 0


def own_mean(image, ends, at, bins, scale):
    start, end = (rounded(ends) + np.array([[0], [1]])) * scale
    planes = image[at[0] * bins[1] + at[1] :: bins.prod()]
    pixels = window(planes, start, np.maximum(end - start, 0.1), at, bins)
    return pixels.mean((1, 2)) if pixels.size else 0


def deform_conv2d(
    x,
    offset,
    weight,
    bias=None,
    stride=1,
    padding=0,
    dilation=1,
    deformable_groups=1,
    groups=1,
    mask=None,
):
    out = np.zeros((len(x), len(weight), *offset.shape[2:]))
    taps, width = weight[0, 0].size, x.shape[1] // groups
    for n, c, i, j in np.ndindex(len(x), x.shape[1], *offset.shape[2:]):
        mine = slice(c // width * len(weight) // groups, (c // width + 1) * len(weight) // groups)
        for k, tap in enumerate(
            np.ndindex(weight.shape[2:]), c * deformable_groups // x.shape[1] * taps
        ):
            at = np.multiply((i, j), stride) - padding + np.multiply(tap, dilation)
            value = bilinear(x[n, c : c + 1], *at + offset[n, 2 * k : 2 * k + 2, i, j])[0]
            factor = 1 if mask is None else mask[n, k, i, j]
            out[n, mine, i, j] += weight[(mine, c % width, *tap)] * value * factor
    return out if bias is None else out + bias[:, None, None]


def iou(a, b):
    shared = np.prod(
        np.maximum(np.minimum(a[2:], b[..., 2:]) - np.maximum(a[:2], b[..., :2]), 0), -1
    )
    areas = np.prod(a[2:] - a[:2]) + np.prod(b[..., 2:] - b[..., :2], -1)
    return shared / np.maximum(areas - shared, 1e-30)


def nms(
    boxes, iou_threshold=0.3, scores=None, category_idxs=None, categories=(0,), top_k=None, eta=1
):
    kinds = np.zeros(len(boxes)) if category_idxs is None else category_idxs
    kept = np.zeros(0, int)
    for i in range(len(boxes)) if scores is None else np.argsort(-scores, kind="stable"):
        rivals = boxes[kept[kinds[kept] == kinds[i]]]
        if kinds[i] in categories and np.all(iou(boxes[i], rivals) <= iou_threshold):
            kept = np.append(kept, i)
            iou_threshold *= eta if iou_threshold > 0.5 else 1
    return kept[:top_k]


def matrix_nms(bboxes, scores, low, post, per_class, per_image, use_gaussian=False, **_):
    rows, sizes = [], []
    for n, image in enumerate(scores):
        found = []
        for label in range(1, len(image)):
            order = [i for i in np.argsort(-image[label]) if image[label, i] > low][:per_class]
            overlaps = [iou(bboxes[n, i], bboxes[n, order[:rank]]) for rank, i in enumerate(order)]
            for i, mine in zip(order, overlaps, strict=True):
                theirs = np.array([o.max(initial=0) for o in overlaps[: len(mine)]])
                decay = (
                    np.exp(2 * (theirs**2 - mine**2)) if use_gaussian else (1 - mine) / (1 - theirs)
                )
                if (score := image[label, i] * decay.min(initial=1)) > post:
                    found.append([label, score, *bboxes[n, i], n * image.shape[1] + i])
        rows += sorted(found, key=lambda row: -row[1])[:per_image]
        sizes.append(min(len(found), per_image))
    table = np.reshape(rows, (-1, 7))
    return table[:, :6], np.array(sizes), table[:, 6:].astype(int)


def decode(priors, offsets, extra=0):
    size = priors[..., 2:] - priors[..., :2] + extra
    center, half = (
        priors[..., :2] + size * (0.5 + offsets[..., :2]),
        size * np.exp(offsets[..., 2:]) / 2,
    )
    return np.concatenate([center - half, center + half - extra], -1)


def box_coder(
    priors, variance, target, code_type="encode_center_size", box_normalized=True, axis=0
):
    extra = 1 - box_normalized
    if code_type == "decode_center_size":
        variance = np.expand_dims(np.broadcast_to(variance, priors.shape), axis)
        return decode(np.expand_dims(priors, axis), target * variance, extra)
    size, target = priors[:, 2:] - priors[:, :2] + extra, target[:, None]
    shift = ((target[..., :2] + target[..., 2:]) / 2 - priors[:, :2]) / size - 0.5
    return (
        np.concatenate([shift, np.log((target[..., 2:] - target[..., :2] + extra) / size)], -1)
        / variance
    )


def generate_proposals(
    scores, deltas, sizes, anchors, variances, before, after, threshold, least, eta, **_
):
    results = []
    for score, delta, size in zip(scores, deltas, sizes, strict=True):
        score = score.transpose(1, 2, 0).ravel()
        order = np.argsort(-score)[:before]
        moved = decode(anchors, delta.transpose(1, 2, 0).reshape(anchors.shape) * variances)
        rows = np.c_[np.clip(moved.reshape(-1, 4), 0, np.tile(size[::-1], 2)), score][order]
        rows = rows[np.all(rows[:, 2:4] - rows[:, :2] >= least, 1)]
        results.append(
            rows[nms(rows[:, :4], threshold, top_k=after, eta=eta)]
            if len(rows)
            else np.zeros((1, 5))
        )
    table = np.concatenate(results)
    return table[:, :4], table[:, 4:], np.array([len(rows) for rows in results])


def distribute(rois, rois_num):
    levels = np.clip(
        np.floor(3 + np.log2(np.sqrt(np.prod(rois[:, 2:] - rois[:, :2], 1)) / 4)), 2, 3
    )
    images = np.repeat(np.arange(len(rois_num)), rois_num)
    restore = np.argsort(np.argsort(levels, kind="stable"))[:, None]
    shares = [np.bincount(images[levels == level], minlength=len(rois_num)) for level in (2, 3)]
    return rois[levels == 2], rois[levels == 3], restore, *shares


def flat_distribute(paddle, rois, rois_num):
    levels, restore, shares = paddle.vision.ops.distribute_fpn_proposals(
        rois, 2, 3, 3, 4, rois_num=rois_num
    )
    return *levels, restore, *shares


def prior_box(input, image, min_sizes, max_sizes, aspect_ratios, flip, clip):
    (small,), (large,), (ratio,) = min_sizes, max_sizes, aspect_ratios
    shapes = [(small * r**0.5, small / r**0.5) for r in [1, ratio, 1 / ratio][: 2 + flip]]
    halves = np.array([*shapes, [(small * large) ** 0.5] * 2]) / 2 / image.shape[:1:-1]
    cells = np.indices(input.shape[2:])[::-1].transpose(1, 2, 0)[:, :, None]
    centers = (cells + 0.5) / input.shape[:1:-1]
    result = np.concatenate([centers - halves, centers + halves], -1)
    return result.clip(0, 1) if clip else result, np.broadcast_to(
        [0.1, 0.1, 0.2, 0.2], result.shape
    )


def yolo_cells(image, anchors, stride):
    """Each prediction's position, raw values and box, in shares of the image."""
    raw, grid = image.reshape(len(anchors), -1, *image.shape[1:]), np.array(image.shape[:0:-1])
    for a, row, column in np.ndindex(len(anchors), *image.shape[1:]):
        values = raw[a, :, row, column]
        center = (sigmoid(values[:2]) + np.array([column, row])) / grid
        half = np.exp(values[2:4]) * anchors[a] / (stride * grid) / 2
        yield (a, row, column), values, np.r_[center - half, center + half]


def yolo_box(x, img_size, anchors, classes, threshold, stride):
    rows = []
    for image, size in zip(x, img_size[:, ::-1], strict=True):
        for _, values, box in yolo_cells(image, np.reshape(anchors, (-1, 2)), stride):
            box = np.r_[np.maximum(box[:2] * size, 0), np.minimum(box[2:] * size, size - 1)]
            confidence = sigmoid(values[4])
            rows.append(np.r_[box, confidence * sigmoid(values[5:])] * (confidence >= threshold))
    return np.split(np.reshape(rows, (len(x), -1, 4 + classes)), [4], 2)


def yolo_loss(x, gt_box, gt_label, anchors, anchor_mask, classes, threshold, stride, gt_score):
    def entropy(logit, target):
        return np.sum(np.logaddexp(0, logit) - logit * target)

    sizes, grid, losses = np.reshape(anchors, (-1, 2)), np.array(x.shape[:1:-1]), np.zeros(len(x))
    for n in range(len(x)):
        real = [i for i, box in enumerate(gt_box[n]) if box[2] > 0]
        truth = np.c_[
            gt_box[n, real, :2] - gt_box[n, real, 2:] / 2,
            gt_box[n, real, :2] + gt_box[n, real, 2:] / 2,
        ]
        for (a, row, column), values, box in yolo_cells(x[n], sizes[anchor_mask], stride):
            objectness = entropy(values[4], 0) * np.all(iou(box, truth) <= threshold)
            for i in real:
                at, size = gt_box[n, i, :2] * grid, gt_box[n, i, 2:] * grid * stride
                best = iou(np.r_[0, 0, size], np.c_[0 * sizes, sizes]).argmax()
                if (best, *map(math.floor, at)) == (anchor_mask[a], column, row):
                    place = (
                        entropy(values[:2], at % 1)
                        + abs(values[2:4] - np.log(size / sizes[best])).sum()
                    )
                    label = entropy(
                        values[5:], np.where(np.arange(classes) == gt_label[n, i], 39 / 40, 1 / 40)
                    )
                    losses[n] += gt_score[n, i] * (place * (2 - gt_box[n, i, 2:].prod()) + label)
                    objectness = gt_score[n, i] * entropy(values[4], 1)
            losses[n] += objectness
    return losses


def region_samples(x, *options):
    return [
        call(x, boxes(5), counts(2, 3), (2, 3), 0.75),
        call(x, boxes(2, low=-30, high=-10, side=70), counts(0, 2), (2, 3)),
        call(x, boxes(0), counts(0, 0), (2, 3)),
        *(call(x, boxes(3), counts(2, 1), *extra) for extra in options),
    ]


BAD_REGIONS = [
    bad(call(data(1, 6, 4, 4), data(2, 5), counts(2), 1), ValueError, "boxes", "[2, 5]"),
    bad(call(data(1, 6, 4, 4), boxes(2), counts(3), 1), ValueError, "add up", differs="accepted"),
    bad(
        call(data(1, 6, 4, 4), boxes(2), counts(2), 0),
        ValueError,
        "output_size",
        differs="IndexError",
    ),
]
ANCHORS = [4, 6, 10, 8, 20, 16]
TRUTH = [[[0.3, 0.6, 0.4, 0.3], [0.8, 0.2, 0.2, 0.2], [0.5, 0.5, 0.9, 0.8], [0, 0, 0, 0]]] * 2

OPS = [
    Op(
        V + "roi_align",
        over_bins(align),
        [
            *region_samples(data(2, 2, 6, 7), (2, 1.0, 2), (2, 0.5, -1, False)),
            call(data(1, 1, 6, 7), boxes(70), counts(70), 1),
        ],
        bad=BAD_REGIONS,
        tolerance=4,
        differs="Its gradient treats an aligned box as at least one pixel wide",
    ),
    Op(V + "roi_pool", over_bins(peak), region_samples(distinct(2, 2, 6, 7)), bad=BAD_REGIONS),
    Op(
        V + "psroi_pool",
        over_bins(own_mean, lambda count, bins: count // bins.prod()),
        region_samples(data(2, 12, 6, 7)),
        bad=BAD_REGIONS,
    ),
    Op(
        V + "deform_conv2d",
        deform_conv2d,
        [
            call(data(1, 2, 4, 4), data(1, 8, 3, 3), data(3, 2, 2, 2)),
            call(
                data(2, 6, 3, 3),
                data(2, 12, 2, 5),
                data(6, 3, 2, 1),
                data(6),
                (2, 1),
                1,
                2,
                3,
                2,
                data(2, 6, 2, 5),
            ),
            call(data(0, 2, 4, 4), data(0, 8, 3, 3), data(3, 2, 2, 2)),
        ],
        bad=[
            bad(
                call(data(1, 2, 4, 4), data(1, 8, 4, 4), data(3, 2, 2, 2)),
                ValueError,
                "offset",
                "[1, 8, 3, 3]",
            )
        ],
        tolerance=4,
    ),
    Op(
        V + "nms",
        nms,
        [
            call(boxes(0)),
            call(boxes(600, high=40)),
            call(boxes(40), 0.1, distinct(40)),
            call(boxes(40), 0.2, distinct(40), indices(40, high=3), [0, 2], 5),
        ],
        dtypes=WIDE,
        derivatives=0,
        bad=[bad(call(boxes(3), 0.3, data(2)), ValueError, "scores", "[2]", differs="accepted")],
    ),
    Op(
        V + "matrix_nms",
        matrix_nms,
        [
            call(
                boxes(2, 12),
                data(2, 3, 12, low=0, high=1),
                low,
                0.2,
                6,
                8,
                gaussian,
                return_index=True,
            )
            for low, gaussian in [(0.3, False), (0.3, True), (2.0, False)]
        ],
        dtypes=WIDE,
        derivatives=0,
        result=(None, "int32", "int32"),
    ),
    Op(
        V + "generate_proposals",
        generate_proposals,
        [
            call(
                distinct(2, 3, 4, 5),
                data(2, 12, 4, 5),
                exactly([[9, 8], [7, 12]]),
                boxes(4, 5, 3),
                data(4, 5, 3, 4, low=0, high=0.3),
                40,
                15,
                *options,
                return_rois_num=True,
            )
            for options in [(0.3, 1.0, 1.0), (0.9, 2.0, 0.8), (0.5, 99.0, 1.0)]
        ],
        dtypes=WIDE,
        derivatives=0,
        result=(None, None, "int32"),
    ),
    Op(
        V + "distribute_fpn_proposals",
        distribute,
        [call(boxes(9, side=9), counts(4, 5)), call(boxes(0), counts(0))],
        dtypes=WIDE,
        derivatives=0,
        result=(None, None, "int32", "int32", "int32"),
        function=flat_distribute,
    ),
    *float64_apart(
        Op(
            V + "box_coder",
            box_coder,
            [
                call(boxes(3), constant(data(3, 4, low=1)), boxes(5)),
                call(boxes(3), [0.1, 0.1, 0.2, 0.2], boxes(5), box_normalized=False),
                call(boxes(3), [0.1, 0.1, 0.2, 0.2], data(5, 3, 4), "decode_center_size", False),
                call(
                    boxes(5),
                    data(5, 4, low=0, high=0.5),
                    data(5, 3, 4),
                    "decode_center_size",
                    axis=1,
                ),
            ],
            dtypes=WIDE,
            bad=[
                bad(
                    call(boxes(3), [1.0] * 4, data(5, 4, 4), "decode_center_size"),
                    ValueError,
                    "[5, 4, 4]",
                )
            ],
        ),
        "it has only the precision of float32, and no gradient for some arguments",
    ),
    *float64_apart(
        Op(
            V + "prior_box",
            prior_box,
            [
                call(data(1, 1, 3, 4), data(1, 3, 30, 50), [9.0], [20.0], [2.0], flip=on, clip=on)
                for on in (False, True)
            ],
            derivatives=0,
        )
    ),
    *float64_apart(
        Op(
            V + "yolo_box",
            yolo_box,
            [call(data(2, 14, 2, 3), counts([50, 60], [70, 40]), ANCHORS[:4], 2, 0.4, 8)],
        ),
        "it has no gradient",
    ),
    Op(
        V + "yolo_loss",
        yolo_loss,
        [
            call(
                data(2, 14, 3, 3, low=-1, high=1),
                constant(exactly(TRUTH)),
                indices(2, 4, high=2, dtype="int32"),
                ANCHORS,
                [1, 0],
                2,
                0.2,
                8,
                constant(data(2, 4, low=0.5, high=1)),
            )
        ],
        dtypes=WIDE,
    ),
]
