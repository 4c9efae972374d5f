"""`fix` and `convert-tbaa`, which share one pipeline.

fix.py, convert.py     decide on a `Repair`, and judge its outcome
pipeline.py            deals files out to workers, and publishes what they staged
worker.py              reads files, has them repaired, and stages the results
indirect.py            thin archives and symbolic links
link.py, mlir/, tbaa/  the repairs
"""
