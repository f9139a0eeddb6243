"""Preprocessing reference frames and reprojecting them into target cameras."""
