"""Tomographic reconstruction on a GPU or the CPU. docs/python.md is the manual."""
from radond.client import Client
from radond.library import Finding, RadondError, RadondWarning, configure
from radond.local import adjoint, calibrate, forward, parameters, prepare, reconstruct
from radond.operator import Operator

__all__ = ["Client", "Finding", "Operator", "RadondError", "RadondWarning", "adjoint",
           "calibrate", "configure", "forward", "parameters", "prepare", "reconstruct"]
