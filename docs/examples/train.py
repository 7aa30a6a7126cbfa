"""Trains a small network to clean up few-view FBP, with a loss on the projections too."""
import torch

from radond.torch import FBP, Projector

torch.manual_seed(0)
project, backproject = Projector(size=32, angles=10), FBP(size=32, angles=10)
network = torch.nn.Sequential(
    torch.nn.Conv2d(1, 16, 5, padding=2), torch.nn.ReLU(),
    torch.nn.Conv2d(16, 16, 5, padding=2), torch.nn.ReLU(), torch.nn.Conv2d(16, 1, 3, padding=1))
optimiser = torch.optim.Adam(network.parameters(), 2e-3)
y, x = torch.meshgrid(torch.arange(32.0), torch.arange(32.0), indexing="ij")
losses = []

for step in range(150):
    centres = 8 + 16 * torch.rand(2, 8, 1, 1, 1)
    discs = (torch.hypot(x - centres[0], y - centres[1]) < 5).float()
    sinograms = project(discs)
    first = backproject(sinograms)
    images = first + network(first)
    loss = (images - discs).square().mean() + 1e-3 * (project(images) - sinograms).square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())

print(f"the loss fell from {losses[0]:.4f} to {losses[-1]:.4f}")
