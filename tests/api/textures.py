"""Objects of unlike textures, and their noisy scans, for judging the solvers' pictures."""
import numpy as np

SIZE, FINER = 112, 3  # the scans are made on a finer grid than they are solved on
Y, X = np.mgrid[:SIZE * FINER, :SIZE * FINER] / FINER - SIZE / 2 + 0.5 / FINER
RADIUS = 0.46 * SIZE
GIVEN = dict(center="middle", log=False, margin=0)


def foam(tries, widest, seed):
    draw, image, pores = np.random.default_rng(seed), 1.0 * (np.hypot(X, Y) < RADIUS), []
    for x, y in draw.uniform(-RADIUS, RADIUS, (tries, 2)):
        radius = min(widest, RADIUS - np.hypot(x, y),
                     *(np.hypot(x - a, y - b) - r for a, b, r in pores)) - 0.7
        if radius > 0.8:
            pores.append((x, y, radius))
            image[np.hypot(X - x, Y - y) < radius] = 0
    return image


def coarse(image):
    return image.reshape(SIZE, FINER, SIZE, FINER).mean(axis=(1, 3))


def scan(server, image, views, noise, arc=180):
    """`noise` is a share of the largest line integral."""
    rays = server.compute("forward", image, angles=views, angle_range=arc, bins=SIZE * FINER,
                          pixel_size=1 / FINER, detector_spacing=1 / FINER)
    rays = rays.reshape(views, SIZE, FINER).mean(axis=2)
    return np.random.default_rng(1).normal(rays, noise * rays.max()).astype("f4")


def decibels(pictures, image):
    return 10 * np.log10(image.max() ** 2 / np.square(pictures - coarse(image)).mean(axis=(-2, -1)))


def judge_default(server, image, views, noise):
    """The decibels of `tv` by default, at its best weight, and of the best-filtered FBP."""
    rays = scan(server, image, views, noise)

    def solve(data, **given):
        return server.compute("reconstruct", data, angle_range=180, **GIVEN, **given)
    # A slice that is divided by a factor is solved as with that many times the weight.
    factors = np.linalg.norm(rays) * 2.0 ** np.arange(-17, -1)
    swept = solve(rays[:, None] / factors[:, None].astype("f4"), method="tv", lambda_=1)
    return (decibels(solve(rays, method="tv"), image),
            decibels(swept * factors[:, None, None], image).max(),
            max(decibels(solve(rays, filter=name), image)
                for name in ("ramp", "shepp-logan", "cosine", "hann", "parzen")))
