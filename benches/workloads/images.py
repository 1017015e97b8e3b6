"""Image filters and resampling. Images are (batch, channels, height, width) unless stated."""

from .base import Array, Namespace, window, workload


def edge_strength(xp: Namespace, padded: Array) -> Array:
    smoothed_down = padded[:, :, :-2] + 2 * padded[:, :, 1:-1] + padded[:, :, 2:]
    smoothed_across = padded[..., :-2] + 2 * padded[..., 1:-1] + padded[..., 2:]
    dx = smoothed_down[..., 2:] - smoothed_down[..., :-2]
    dy = smoothed_across[:, :, 2:] - smoothed_across[:, :, :-2]
    return xp.sqrt(dx * dx + dy * dy + 1e-2)


@workload(lambda k: [(k, 1, 1024, 1024)])
def sobel(xp: Namespace, image: Array) -> Array:
    return edge_strength(xp, xp.pad_edge(image, 1))


@workload(lambda k: [(k, 1, 1024, 1024), (k, 1, 1022, 1022)])
def sobel_grad(xp: Namespace, image: Array, g: Array) -> Array:
    """An edge loss on the image's interior."""
    return xp.pull_back(lambda image: edge_strength(xp, image), image, g)


BINOMIAL = (0.0625, 0.25, 0.375, 0.25, 0.0625)


@workload(lambda k: [(k, 3, 512, 680)], bfloat16=True)
def gaussian_blur(xp: Namespace, image: Array) -> Array:
    """A separable filter of five taps, with reflected borders."""
    height, width = image.shape[2:]
    padded = xp.pad_reflect(image, 2)
    terms = [BINOMIAL[tap] * padded[..., tap : tap + width] for tap in range(5)]
    rows = sum(terms[1:], terms[0])
    terms = [BINOMIAL[tap] * rows[:, :, tap : tap + height] for tap in range(5)]
    return sum(terms[1:], terms[0])


@workload(lambda k: [(k, 24, 128, 128)], bfloat16=True)
def bilinear_upsample(xp: Namespace, image: Array) -> Array:
    """Doubles the height and the width, with pixel centres at half-integers."""
    batch, channels, height, width = image.shape
    padded = xp.pad_edge(image, 1)
    near = 0.75 * padded[:, :, 1:-1]
    rows = xp.stack([near + 0.25 * padded[:, :, :-2], near + 0.25 * padded[:, :, 2:]], 3)
    rows = rows.reshape(batch, channels, 2 * height, width + 2)
    near = 0.75 * rows[..., 1:-1]
    pixels = xp.stack([near + 0.25 * rows[..., :-2], near + 0.25 * rows[..., 2:]], 4)
    return pixels.reshape(batch, channels, 2 * height, 2 * width)


@workload(lambda k: [(k, 1, 512, 768)])
def demosaic(xp: Namespace, raw: Array) -> Array:
    """Bilinear interpolation of an RGGB mosaic, into (batch, height, width, 3)."""
    batch, _, height, width = raw.shape
    padded = xp.pad_reflect(raw, 1)[:, 0]

    def colours(row: int, column: int) -> list[Array]:
        def at(down: int, right: int) -> Array:
            top, left = 1 + row + down, 1 + column + right
            return padded[:, top : top + height - 1 : 2, left : left + width - 1 : 2]

        across, upright = (at(0, -1) + at(0, 1)) * 0.5, (at(-1, 0) + at(1, 0)) * 0.5
        if row == column:
            corners = (at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)) * 0.25
            on_red_row = [at(0, 0), (across + upright) * 0.5, corners]
        else:
            on_red_row = [across, at(0, 0), upright]
        return on_red_row[::-1] if row else on_red_row

    rgb = xp.zeros((batch, height, width, 3), raw)
    for row in (0, 1):
        for column in (0, 1):
            rgb = xp.assign(rgb, window[:, row::2, column::2], xp.stack(colours(row, column), -1))
    return rgb


@workload(lambda k: [(k, 512, 680, 3)], bfloat16=True)
def rgb_to_ycbcr(xp: Namespace, image: Array) -> Array:
    """JPEG's colour conversion, on (batch, height, width, 3)."""
    red, green, blue = image[..., 0], image[..., 1], image[..., 2]
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return xp.stack([luma, (blue - luma) * 0.564 + 0.5, (red - luma) * 0.713 + 0.5], -1)
