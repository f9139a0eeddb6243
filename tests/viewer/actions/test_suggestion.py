from numpy.testing import assert_allclose


def test_suggest_cameras_applies_and_remembers_its_settings(driver):
    driver.trigger_action("suggest_cameras")
    driver.click("Use this pitch for every camera", (8, 8))
    for name, value in {"Cameras": 2, "Above floor": 0.9, "Pitch": -10, "Width": 96, "Height": 64}.items():
        driver.type_text(name, value, press_enter=False)
    driver.click("Add cameras")
    driver.wait_until_idle()
    cameras, room_frame = (
        [camera.camera for camera in driver.project.cameras[2:]],
        driver.state.scene.room_frame,
    )
    assert [(camera.intrinsics.width, camera.intrinsics.height) for camera in cameras] == [(96, 64)] * 2
    assert_allclose([room_frame.get_height(camera.position) for camera in cameras], 0.9)
    assert_allclose([room_frame.pose_to_euler(camera.world_from_camera)[1] for camera in cameras], -10)

    driver.trigger_action("suggest_cameras")
    assert driver.find_widget("Above floor").value() == 0.9
    driver.click("Restore Defaults")
    assert driver.find_widget("Width").value() == 640
