import AVFoundation
import SwiftUI
import UIKit

struct CameraPreview: UIViewRepresentable {
    let session: AVCaptureSession
    /// Nil while the session is being set up.
    let device: AVCaptureDevice?

    func makeUIView(context: Context) -> PreviewView {
        let view = PreviewView()
        view.previewLayer.session = session
        return view
    }

    func updateUIView(_ view: PreviewView, context: Context) {
        view.keepLevel(for: device)
    }
}

final class PreviewView: UIView {
    private var rotation: AVCaptureDevice.RotationCoordinator?
    private var observation: NSKeyValueObservation?

    override class var layerClass: AnyClass { AVCaptureVideoPreviewLayer.self }
    var previewLayer: AVCaptureVideoPreviewLayer { layer as! AVCaptureVideoPreviewLayer }

    func keepLevel(for device: AVCaptureDevice?) {
        if device !== rotation?.device {
            rotation = device.map { AVCaptureDevice.RotationCoordinator(device: $0, previewLayer: previewLayer) }
            observation = rotation?.observe(\.videoRotationAngleForHorizonLevelPreview) { [weak self] _, _ in
                guard let self else { return }
                MainActor.assumeIsolated { self.level() }  // the coordinator calls on the main queue
            }
        }
        level()
    }

    private func level() {
        guard let angle = rotation?.videoRotationAngleForHorizonLevelPreview, let connection = previewLayer.connection,
            connection.videoRotationAngle != angle, connection.isVideoRotationAngleSupported(angle)
        else { return }
        connection.videoRotationAngle = angle
    }
}
