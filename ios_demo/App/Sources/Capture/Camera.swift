import AVFoundation
import Unglass

/// The capture session. Its calls block, so they run on a queue; requests come from the main actor, to keep their order.
final class Camera: @unchecked Sendable {
    enum Mode: String, CaseIterable {
        case twoShot = "Two shots"
        case dual = "Dual camera"

        var device: AVCaptureDevice? {
            let types: [AVCaptureDevice.DeviceType] =
                self == .dual ? [.builtInDualWideCamera, .builtInDualCamera] : [.builtInWideAngleCamera]
            return types.compactMap { AVCaptureDevice.default($0, for: .video, position: .back) }.first
        }
    }

    let session = AVCaptureSession()
    private let output = AVCapturePhotoOutput()
    private let queue = DispatchQueue(label: "camera")

    @MainActor
    func start(_ device: AVCaptureDevice) async throws {
        try await withCheckedThrowingContinuation { (continuation: CheckedContinuation<Void, Error>) in
            queue.async {
                continuation.resume(with: Result { try self.configureAndRun(device) })
            }
        }
    }

    /// After a runtime error, such as a reset of the media services.
    @MainActor
    func resume() {
        queue.async { self.session.startRunning() }
    }

    @MainActor
    func stop() {
        queue.async { self.session.stopRunning() }
    }

    /// Locks focus, exposure and white balance, so that the two photos differ only in where they were taken.
    @MainActor
    func holdSettings(of device: AVCaptureDevice, _ held: Bool) {
        queue.async {
            guard (try? device.lockForConfiguration()) != nil else { return }  // the photos are still usable
            defer { device.unlockForConfiguration() }
            let focus: AVCaptureDevice.FocusMode = held ? .locked : .continuousAutoFocus
            let exposure: AVCaptureDevice.ExposureMode = held ? .locked : .continuousAutoExposure
            let balance: AVCaptureDevice.WhiteBalanceMode = held ? .locked : .continuousAutoWhiteBalance
            if device.isFocusModeSupported(focus) { device.focusMode = focus }
            if device.isExposureModeSupported(exposure) { device.exposureMode = exposure }
            if device.isWhiteBalanceModeSupported(balance) { device.whiteBalanceMode = balance }
        }
    }

    /// One photo, or one from each lens of a dual camera.
    @MainActor
    func capture(with device: AVCaptureDevice, rotationAngle: CGFloat) async throws -> [Exposure] {
        try await withCheckedThrowingContinuation { (continuation: CheckedContinuation<[Exposure], Error>) in
            queue.async {
                // Without an active connection, capturePhoto raises an exception that Swift cannot catch.
                guard self.session.isRunning, let connection = self.output.connection(with: .video),
                    connection.isActive,
                    connection.isVideoRotationAngleSupported(rotationAngle)
                else { return continuation.resume(throwing: UnglassError("The camera is not ready.")) }
                connection.videoRotationAngle = rotationAngle
                let settings = AVCapturePhotoSettings()
                if self.output.isVirtualDeviceConstituentPhotoDeliveryEnabled {
                    settings.isAutoVirtualDeviceFusionEnabled = false
                    settings.virtualDeviceConstituentPhotoDeliveryEnabledDevices = device.constituentDevices
                }
                let receiver = PhotoReceiver(clock: self.session.synchronizationClock, continuation: continuation)
                self.output.capturePhoto(with: settings, delegate: receiver)
            }
        }
    }

    private func configureAndRun(_ device: AVCaptureDevice) throws {
        session.stopRunning()
        try connect(AVCaptureDeviceInput(device: device))
        // What the output supports is settled only once the configuration is committed.
        guard !device.isVirtualDevice || output.isVirtualDeviceConstituentPhotoDeliverySupported else {
            throw UnglassError("This phone cannot take a photo with both cameras at once.")
        }
        output.isVirtualDeviceConstituentPhotoDeliveryEnabled = device.isVirtualDevice
        session.startRunning()
    }

    private func connect(_ input: AVCaptureDeviceInput) throws {
        session.beginConfiguration()
        defer { session.commitConfiguration() }
        for old in session.inputs {
            session.removeInput(old)
        }
        guard session.canAddInput(input), !session.outputs.isEmpty || session.canAddOutput(output) else {
            throw UnglassError("The camera cannot be opened.")
        }
        session.addInput(input)
        if session.outputs.isEmpty { session.addOutput(output) }
        session.sessionPreset = .photo
    }
}
