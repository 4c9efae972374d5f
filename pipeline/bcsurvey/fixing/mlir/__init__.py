"""Repairs what the MLIR forecast blames. Which nodes those are is the forecast's to say.

repair.py         repairs a module in rounds, since one problem can hide another
code.py           debug records, attachments and symbols
nodes.py          single nodes of debug info
references.py     the references that the import follows
cycles.py         cycles that MLIR cannot break or resolve
declarations.py   imports that blow up
depth.py          imports that go too deep
"""
