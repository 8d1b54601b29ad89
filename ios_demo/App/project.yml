name: UnglassDemo
options:
  bundleIdPrefix: org.example
  deploymentTarget:
    iOS: "17.0"
packages:
  Unglass:
    path: ..
targets:
  UnglassDemo:
    type: application
    platform: iOS
    sources:
      - Sources
      # A folder reference, so that Xcode copies the packages as they are and their hashes still match.
      - path: UnglassBundle
        type: folder
        buildPhase: resources
    dependencies:
      - package: Unglass
        product: Unglass
    settings:
      base:
        SWIFT_VERSION: "5.0"
        TARGETED_DEVICE_FAMILY: "1"
        ASSETCATALOG_COMPILER_APPICON_NAME: ""
    info:
      path: Info.plist
      properties:
        CFBundleDisplayName: Unglass
        NSCameraUsageDescription: Takes the two photos from which a reflection is removed.
        NSMotionUsageDescription: Measures how the phone turned between the two photos.
        NSPhotoLibraryAddUsageDescription: Saves the cleaned photo.
        UILaunchScreen: {}
        UISupportedInterfaceOrientations:
          - UIInterfaceOrientationPortrait
          - UIInterfaceOrientationLandscapeLeft
          - UIInterfaceOrientationLandscapeRight
schemes:
  UnglassDemo:
    build:
      targets:
        UnglassDemo: all
    run:
      config: Release # the self-test's times mean little otherwise
