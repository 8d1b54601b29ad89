import AVFoundation
import Unglass

struct Exposure: Sendable {
    /// A JPEG file's content.
    let content: Data
    let lens: AVCaptureDevice.DeviceType?
    /// On the host's clock, which is Core Motion's too.
    let seconds: Double
}

/// Collects the photos of one press of the shutter. Its callbacks come one after another.
final class PhotoReceiver: NSObject, AVCapturePhotoCaptureDelegate {
    private let clock: CMClock?
    private let continuation: CheckedContinuation<[Exposure], Error>
    private var exposures: [Exposure] = []
    private var failure: Error?
    private var keepAlive: PhotoReceiver?  // the output does not retain its delegate

    init(clock: CMClock?, continuation: CheckedContinuation<[Exposure], Error>) {
        self.clock = clock
        self.continuation = continuation
        super.init()
        keepAlive = self
    }

    func photoOutput(_ output: AVCapturePhotoOutput, didFinishProcessingPhoto photo: AVCapturePhoto, error: Error?) {
        guard error == nil, let content = photo.fileDataRepresentation() else {
            failure = error ?? UnglassError("The camera gave no photo.")
            return
        }
        let host = CMClockGetHostTimeClock()
        let time = CMSyncConvertTime(photo.timestamp, from: clock ?? host, to: host)
        exposures.append(Exposure(content: content, lens: photo.sourceDeviceType, seconds: time.seconds))
    }

    func photoOutput(
        _ output: AVCapturePhotoOutput, didFinishCaptureFor resolvedSettings: AVCaptureResolvedPhotoSettings,
        error: Error?
    ) {
        if let error = error ?? failure {
            continuation.resume(throwing: error)
        } else {
            continuation.resume(returning: exposures)
        }
        keepAlive = nil
    }
}
