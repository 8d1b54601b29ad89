import PhotosUI
import SwiftUI
import UIKit
import Unglass

struct CaptureScreen: View {
    @State private var model = CaptureModel()
    @State private var picked: [PhotosPickerItem] = []
    @State private var cleaning: Cleaning?
    @State private var message: String?

    var body: some View {
        ZStack(alignment: .bottom) {
            CameraPreview(session: model.camera.session, device: model.device)
            switch model.status {
            case .starting:
                ProgressView().frame(maxHeight: .infinity)
            case .ready:
                controls
            case .refused:
                unavailable("Allow the camera in Settings, or pick two photos.")
            case .unavailable(let reason):
                unavailable(reason)
            }
        }
        .navigationTitle("Unglass")
        .navigationBarTitleDisplayMode(.inline)
        .toolbar {
            ToolbarItem(placement: .topBarLeading) {
                PhotosPicker(
                    "Pick two", selection: $picked, maxSelectionCount: 2, selectionBehavior: .ordered, matching: .images
                )
            }
            ToolbarItem(placement: .topBarTrailing) {
                NavigationLink("Self-test") { SelfTestScreen() }
            }
        }
        .safeAreaInset(edge: .bottom) { modePicker }
        .foregroundTask(id: model.mode) { await model.run() }
        .onChange(of: picked) { _, items in
            guard !items.isEmpty else { return }
            picked = []
            clean { try await pair(from: items) }
        }
        .navigationDestination(item: $cleaning) { ResultScreen(cleaning: $0) }
        .notice($message)
    }

    private var controls: some View {
        VStack(spacing: 12) {
            VStack {
                Text(
                    model.mode == .dual
                        ? "Get close to the glass. The middle of this view is cleaned." : model.advice.rawValue)
                if model.mode == .twoShot && !model.motion.isAvailable {
                    Text("No motion sensor: the pose stays unknown.").font(.footnote)
                }
                if model.hasFirstShot {
                    Button("Start over") { model.startOver() }.disabled(model.isCapturing)
                }
            }
            .padding(10)
            .background(.regularMaterial, in: RoundedRectangle(cornerRadius: 10))
            Button {
                clean { try await model.shoot() }
            } label: {
                Image(systemName: "camera.circle.fill").font(.system(size: 64))
            }
            .accessibilityLabel("Take photo")
            .disabled(model.isCapturing)
        }
        .padding()
    }

    @ViewBuilder private var modePicker: some View {
        if model.modes.count > 1 {
            Picker("Mode", selection: $model.mode) {
                ForEach(model.modes, id: \.self) { Text($0.rawValue) }
            }
            .pickerStyle(.segmented)
            .disabled(model.isCapturing)
            .padding(.horizontal)
        }
    }

    private func unavailable(_ reason: String) -> some View {
        ContentUnavailableView {
            Label("No camera", systemImage: "video.slash")
        } description: {
            Text(reason)
        } actions: {
            if model.status == .refused, let settings = URL(string: UIApplication.openSettingsURLString) {
                Link("Open Settings", destination: settings)
            }
        }
        .background(.regularMaterial)
    }

    private func clean(_ getPair: @escaping @MainActor () async throws -> CapturedPair?) {
        Task {
            do {
                if let pair = try await getPair() { cleaning = Cleaning(pair: pair) }
            } catch {
                message = error.localizedDescription
            }
        }
    }

    private func pair(from items: [PhotosPickerItem]) async throws -> CapturedPair {
        guard items.count == 2 else { throw UnglassError("Pick the photo to clean, then a second view of its scene.") }
        guard let view1 = try await items[0].loadTransferable(type: Data.self),
            let view2 = try await items[1].loadTransferable(type: Data.self)
        else { throw UnglassError("These photos cannot be loaded.") }
        return CapturedPair(view1: view1, view2: view2)
    }
}
