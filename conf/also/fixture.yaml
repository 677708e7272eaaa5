defaults:
  - /augment@fixture: fixture
