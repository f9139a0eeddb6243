import gc

from viewer.platform.process_tuning import defer_full_garbage_collection


def test_defer_full_garbage_collection_skips_full_collections_and_restores_the_thresholds():
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.collect()  # With so few survivors, the next full collection is due at once.
    full_collection_count = gc.get_stats()[2]["collections"]

    defer_full_garbage_collection(0.5)
    live_objects = [[] for _ in range(400_000)]
    defer_full_garbage_collection(None)

    frozen_count = gc.get_freeze_count()
    gc.unfreeze()
    assert gc.get_stats()[2]["collections"] == full_collection_count
    assert frozen_count > len(live_objects)
    assert gc.get_threshold() == thresholds
