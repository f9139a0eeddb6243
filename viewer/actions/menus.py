"""The menu bar and the toolbar."""

from PySide6.QtWidgets import QMenu, QMenuBar, QSizePolicy, QToolBar, QToolButton, QWidget

from viewer.widgets.action_registry import ICON_SIZE, ActionRegistry

# Action IDs by menu title; "|" is a separator.
MENUS = {
    "&File": """
        open_file open_directory open_demo | save_project save_project_as | import_cameras import_poses
        | export_views export_selection export_cameras | save_image capture_viewport | quit
    """,
    "&Edit": """
        undo redo | select_all_cameras duplicate_cameras rename_camera delete_cameras | copy_image
        | toggle_reference exclude_frame recover_frames | toggle_brush clear_mask recognize_region | cancel
    """,
    "&View": """
        show_scene_page show_result_page show_frame_page show_grid_page
        | frame_all frame_camera show_top_view show_side_view toggle_orthographic
        | toggle_culling toggle_clipping_box toggle_references_only toggle_grid toggle_completed_points
        | measure_distance | use_system_theme use_light_theme use_dark_theme
    """,
    "&Cameras": """
        add_camera aim_camera suggest_cameras add_frame_camera add_test_camera localize_image
        | look_through level_cameras toggle_snapping | lock_results hold_out_frame
    """,
    "&Path": "add_path add_orbit_path add_keyframes delete_path | play_path | export_video export_frames",
    "&Run": """
        complete_views complete_selection stop_job toggle_auto_completion
        | choose_weights use_default_weights | choose_recognition_model download_recognition_model
    """,
    "Ev&aluate": "compare_ground_truth export_figure | keep_run delete_runs",
    "&Help": "show_manual show_shortcuts | show_about",
}


def populate_menu_bar(menu_bar: QMenuBar, registry: ActionRegistry, recent_menu: QMenu) -> None:
    file_menu, *_ = (
        registry.populate_menu(menu_bar.addMenu(title), action_ids.split())
        for title, action_ids in MENUS.items()
    )
    file_menu.insertMenu(registry.get_action("open_demo"), recent_menu)


def create_toolbar(registry: ActionRegistry, recent_menu: QMenu, preset_selector: QWidget) -> QToolBar:
    toolbar = QToolBar("Tools", movable=False)
    toolbar.setIconSize(ICON_SIZE)
    toolbar.toggleViewAction().setVisible(False)
    toolbar.addWidget(_create_open_button(registry, recent_menu))
    for action_id in ("save_project", "undo", "redo"):
        toolbar.addWidget(registry.create_button(action_id))
    toolbar.addSeparator()
    for action_id in ("add_camera", "aim_camera", "suggest_cameras"):
        toolbar.addWidget(registry.create_button(action_id, show_text=True))
    spacer = QWidget()
    spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    toolbar.addWidget(spacer)
    toolbar.addWidget(preset_selector)
    toolbar.addWidget(registry.create_button("complete_views", "primary"))
    toolbar.addWidget(registry.create_button("stop_job", show_text=True))
    toolbar.addSeparator()
    toolbar.addWidget(registry.create_button("export_views", show_text=True))
    return toolbar


def _create_open_button(registry: ActionRegistry, recent_menu: QMenu) -> QToolButton:
    """The button opens a menu, because a scan can be a file or a directory."""
    button = registry.create_button("open_file", show_text=True)
    menu = registry.populate_menu(QMenu(button), ("open_file", "open_directory", "open_demo"))
    menu.insertMenu(registry.get_action("open_demo"), recent_menu)
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button
