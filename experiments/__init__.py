"""The command line, file handling, runners, studies, reports and benchmarks."""
