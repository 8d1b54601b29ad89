import AVFoundation
import Observation
import Unglass

@MainActor @Observable
final class CaptureModel {
    enum Status: Equatable {
        case starting, ready, refused
        case unavailable(String)
    }

    private typealias Taken = (content: Data, shot: CaptureRecord.Shot)

    let camera = Camera()
    let motion = MotionRecorder()
    let modes = Camera.Mode.allCases.filter { $0.device != nil }
    var mode = Camera.Mode.twoShot
    private(set) var status = Status.starting
    private(set) var device: AVCaptureDevice?
    private(set) var advice = TwoShotAdvice.takeFirst
    private(set) var isCapturing = false
    private var first: Taken?
    @ObservationIgnored private var rotation: AVCaptureDevice.RotationCoordinator?
    @ObservationIgnored private var currentRun: UUID?

    var hasFirstShot: Bool { first != nil }

    /// Keeps the camera and the sensors on until the task is cancelled.
    func run() async {
        guard !Task.isCancelled else { return }
        let run = UUID()
        stop()
        currentRun = run
        status = .starting
        defer { if currentRun == run { stop() } }  // a newer run may already own the camera
        do {
            guard let chosen = mode.device else { throw UnglassError("This device has no rear camera.") }
            let isAllowed = await AVCaptureDevice.requestAccess(for: .video)
            try Task.checkCancellation()
            guard isAllowed else {
                status = .refused
                return
            }
            motion.start()
            try await camera.start(chosen)
            try Task.checkCancellation()
            device = chosen
            rotation = AVCaptureDevice.RotationCoordinator(device: chosen, previewLayer: nil)
            while true {
                try await Task.sleep(for: .milliseconds(refresh() ? 100 : 1000))
                try Task.checkCancellation()
            }
        } catch {
            if !Task.isCancelled { status = .unavailable(error.localizedDescription) }
        }
    }

    /// Gives the pair once it is complete.
    func shoot() async throws -> CapturedPair? {
        guard let device, !isCapturing else { return nil }
        isCapturing = true
        defer { isCapturing = false }
        let (run, angle) = (currentRun, captureAngle)
        let exposures = try await camera.capture(with: device, rotationAngle: angle)
        guard run == currentRun else { return nil }

        func taken(_ exposure: Exposure?) throws -> Taken {
            guard let exposure else { throw UnglassError("The camera did not deliver every photo.") }
            let attitude = try? motion.log.attitude(at: exposure.seconds)  // the model also works without a pose
            return (
                exposure.content, .init(orientation: PhotoOrientation(rotationAngle: Double(angle)), attitude: attitude)
            )
        }
        func pair(_ one: Taken, _ two: Taken, extrinsics: Extrinsics? = nil) -> CapturedPair {
            let record = CaptureRecord(shots: (one.shot, two.shot), extrinsics: extrinsics)
            return CapturedPair(view1: one.content, view2: two.content, record: record)
        }

        // The lenses are listed from the widest on. View 1 is the narrower, so that view 2 covers all of it.
        if let wider = device.constituentDevices.first, let narrower = device.constituentDevices.last {
            let one = try taken(exposures.first { $0.lens == narrower.deviceType })
            let two = try taken(exposures.first { $0.lens == wider.deviceType })
            let matrix = AVCaptureDevice.extrinsicMatrix(from: narrower, to: wider)
            return pair(one, two, extrinsics: matrix.flatMap { try? Extrinsics(matrixData: $0) })
        }
        let latest = try taken(exposures.first)
        guard let earlier = first else {
            first = latest
            camera.holdSettings(of: device, true)
            return nil
        }
        startOver()
        return pair(earlier, latest)
    }

    func startOver() {
        if hasFirstShot, let device { camera.holdSettings(of: device, false) }
        first = nil
    }

    private var captureAngle: CGFloat { rotation?.videoRotationAngleForHorizonLevelCapture ?? 90 }

    /// Whether the camera is running.
    private func refresh() -> Bool {
        if camera.session.isInterrupted {
            status = .unavailable("A call, another app or heat has paused the camera.")
        } else if !camera.session.isRunning {
            status = .unavailable("The camera stopped, and is starting again.")
            camera.resume()
        } else if status != .ready {
            status = .ready
        }
        let now = CaptureRecord.Shot(
            orientation: PhotoOrientation(rotationAngle: Double(captureAngle)), attitude: motion.log.latest)
        let current = TwoShotAdvice(first: first?.shot, now: now)
        if advice != current { advice = current }
        return status == .ready
    }

    /// A first shot is dropped, because attitudes of two runs have no frame in common.
    private func stop() {
        startOver()
        camera.stop()
        motion.stop()
        device = nil
        rotation = nil
        currentRun = nil
    }
}
